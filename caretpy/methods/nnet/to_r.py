"""How a call of the network methods is repeated in R."""

from caretpy.methods.r_call import RCall

R_CALL = RCall(
    # caret passes these on to model.frame, which fails.
    python_only_arguments={"seeds": None, "thresh": 0.99},
    # R's default is a logistic output, which cannot fit an outcome outside [0, 1].
    check_arguments={
        (method, "regression"): {"linout": True} for method in ("nnet", "avNNet", "pcaNNet")
    },
)
