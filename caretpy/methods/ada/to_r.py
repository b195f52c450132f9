"""How a call of ada is repeated in R."""

from caretpy.methods.r_call import RCall

R_CALL = RCall(list_arguments=("control", "parms"), matrix_arguments=("loss",))
