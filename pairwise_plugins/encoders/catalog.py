"""The built-in encoders: a few parts, put together with the papers' backbones."""

from functools import partial

from pairwise_plugins.encoders.ensemble import Ensemble
from pairwise_plugins.encoders.global_context import GlobalPair
from pairwise_plugins.encoders.joint import JointEncoder
from pairwise_plugins.encoders.local import LocalPair
from pairwise_plugins.encoders.sentence import ClsEncoder, LstmEncoder
from pairwise_plugins.encoders.split import SplitPair
from pairwise_plugins.support.options import own_defaults

BERT = "google-bert/bert-base-uncased"
ALBERT = "albert/albert-base-v2"
BART = "facebook/bart-large-mnli"

# Spelling out the options that it inherits gets them saved with the model.
_global_pair = partial(GlobalPair, **own_defaults(LocalPair))

bert = partial(LocalPair, backbone=BERT)
albert = partial(LocalPair, backbone=ALBERT)
# BART's encoder gives nearly the same first state for every text, and has no pretrained pooler.
bart = partial(LocalPair, backbone=BART, pair_state="difference", pair_vector="cls")
ensemble = partial(Ensemble, members=("bert", "albert"))
bert_global = partial(_global_pair, backbone=BERT)
albert_global = partial(_global_pair, backbone=ALBERT)
ensemble_global = partial(Ensemble, members=("bert-global", "albert-global"))
single_global = partial(
    Ensemble,
    members=tuple(
        {"name": name, "options": {"sentence_source": "single"}} for name in ("bert-global", "albert-global")
    ),
)
joint = partial(JointEncoder, backbone=ALBERT)
split = partial(partial(SplitPair, **own_defaults(LocalPair)), backbone=BERT)
cls = partial(ClsEncoder, backbone=BERT)
lstm = partial(LstmEncoder, backbone=BERT)
