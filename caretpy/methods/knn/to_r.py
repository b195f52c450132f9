"""How a call of knn is repeated in R."""

from caretpy.methods.r_call import RCall

R_CALL = RCall(python_only_arguments={"distance": "euclidean"})
