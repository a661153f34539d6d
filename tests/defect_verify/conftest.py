import pytest

from linelens.inspection.loading import load_inspector
from linelens.sdk import Bundle, NoOptions, Sample
from linelens_plugins.defect_verify.inspector import DefectVerify


@pytest.fixture(scope="session")
def load():
    return lambda **settings: load_inspector(
        DefectVerify, Bundle.open(DefectVerify.shipped_model), settings
    )


@pytest.fixture(scope="session")
def shipped(load):
    return load()


@pytest.fixture(scope="session")
def look():
    return lambda inspector, views: inspector.inspect([Sample(views, NoOptions())])[0]
