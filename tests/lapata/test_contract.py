import pytest

from pairwise_plugins import create_host
from pairwise_plugins.data import Paragraph
from pairwise_plugins.testing import HostContract
from pairwise_plugins.testing.encoder_contract import LONG, SHORT


class TestLapata(HostContract):
    @pytest.fixture
    def host(self, spacy_model):
        host = create_host("lapata", parser=spacy_model)
        host.fit([Paragraph(tuple(SHORT)), Paragraph(tuple(LONG))])
        return host
