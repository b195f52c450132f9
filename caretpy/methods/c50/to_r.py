"""How a call of C5.0 is repeated in R."""

from caretpy.methods.r_call import RCall

R_CALL = RCall(list_arguments=("control",), matrix_arguments=("costs",), reads_text_as_numbers=True)
