"""How a call of gbm is repeated in R."""

from caretpy.methods.r_call import RCall

R_CALL = RCall(list_arguments=("distribution",))
