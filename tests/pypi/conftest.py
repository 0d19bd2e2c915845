import pytest


@pytest.fixture(params=["json", "html"])
def index(request, server):
    """The test's index, once with each kind of page."""
    server.as_html = request.param == "html"
    return server
