"""How the shared suites call the methods of the null family."""

from tests.support.families import MethodSettings

SETTINGS = {"null": MethodSettings(doc_page="discriminant")}
