"""Learning to rank: RankCosine, TransRank and their baselines. docs/api.md lists these names."""

from ltrlib import losses
from ltrlib.core.files import FormatError
from ltrlib.data.letor import write_letor
from ltrlib.data.loading import load, load_trec
from ltrlib.data.named import published
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.shop import simulate_shop
from ltrlib.data.simulation import simulate
from ltrlib.data.trec import write_qrels, write_run
from ltrlib.experiments.budget import Sweep, sweep
from ltrlib.experiments.comparison import Report, compare
from ltrlib.experiments.search import search
from ltrlib.experiments.significance import holm
from ltrlib.experiments.training import train
from ltrlib.metrics import evaluate, evaluate_run, scorer
from ltrlib.models.model import Model, load_model
from ltrlib.rankers.adarank import AdaRank
from ltrlib.rankers.boosting import CosineMART, LambdaMART, TreeRanker
from ltrlib.rankers.irsvm import IRSVM
from ltrlib.rankers.listnet import ListNet
from ltrlib.rankers.own_loss import LinearRanker, NetworkRanker
from ltrlib.rankers.pointwise import Pointwise
from ltrlib.rankers.rankboost import RankBoost
from ltrlib.rankers.rankcosine import RankCosine
from ltrlib.rankers.ranknet import RankNet
from ltrlib.rankers.ranksvm import RankSVM
from ltrlib.rankers.single_feature import SingleFeature
from ltrlib.transfer.adaptrank import AdaptRank
from ltrlib.transfer.transrank import DirectlyMix, SourceOnly, TransRank

__all__ = [
    "AdaRank", "AdaptRank", "DirectlyMix", "FormatError", "IRSVM", "ListNet", "Model", "Pointwise",
    "RankBoost", "RankCosine", "RankNet", "RankSVM", "RankingData", "Report", "SingleFeature", "SourceOnly",
    "Sweep", "TransRank", "compare", "evaluate", "evaluate_run", "holm", "load", "load_model", "load_trec",
    "losses", "published", "scorer", "search", "simulate", "simulate_shop",
    "sweep", "train", "write_letor", "write_qrels", "write_run",
    "CosineMART", "LambdaMART", "LinearRanker", "NetworkRanker", "TreeRanker",
]  # fmt: skip
