"""How a call of cubist is repeated in R."""

from caretpy.methods.r_call import RCall

_RESET_GENERATOR = """\
# Cubist's own random generator ignores set.seed, and continues from the session's earlier fits.
# Reloading its library before each fit restarts the generator, as caretpy does.
invisible(suppressMessages(trace("cubist", where = asNamespace("Cubist"), print = FALSE, quote({
  library_path <- getLoadedDLLs()[["Cubist"]][["path"]]
  dyn.unload(library_path)
  dyn.load(library_path)
}))))"""
_RESTORE_FUNCTION = 'suppressMessages(untrace("cubist", where = asNamespace("Cubist")))'


def _wrap_code(code: str) -> str:
    return f"{_RESET_GENERATOR}\ntryCatch({{\n{code}\n}}, finally = {_RESTORE_FUNCTION})"


R_CALL = RCall(list_arguments=("control",), reads_text_as_numbers=True, wrap_code=_wrap_code)
