"""How a call of lm or glm is repeated in R."""

from caretpy.methods.r_call import RCall

R_CALL = RCall(list_arguments=("control",), constructor_arguments={"family": ["link"]})
