"""How a call of kknn is repeated in R."""

from caretpy.methods.r_call import RCall

# R looks up kknn's contrasts for an ordered factor on the search path.
R_CALL = RCall(wrap_code=lambda code: f"suppressMessages(library(kknn))\n{code}")
