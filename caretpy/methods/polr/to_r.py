"""How a call of polr is repeated in R."""

from caretpy.methods.r_call import RCall

R_CALL = RCall(
    list_arguments=("control",),
    check_data={"classification": ("Vehicle", "Class ~ Comp + Circ + Elong + Holl.Ra")},
)
