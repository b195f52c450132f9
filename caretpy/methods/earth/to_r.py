"""How a call of an earth method is repeated in R."""

from caretpy.methods.r_call import RCall

# R looks up earth's contrasts for a multi-class outcome on the search path.
R_CALL = RCall(list_arguments=("glm",), attached_packages=("earth",))
