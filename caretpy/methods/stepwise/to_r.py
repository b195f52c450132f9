"""How a call of lmStepAIC or glmStepAIC is repeated in R."""

from caretpy.methods.r_call import RCall

R_CALL = RCall(
    constructor_arguments={"family": ["link"]},
    check_arguments={
        ("lmStepAIC", "regression"): {"trace": 0},
        ("glmStepAIC", "regression"): {"trace": 0},
        ("glmStepAIC", "classification"): {"trace": 0},
    },
)
