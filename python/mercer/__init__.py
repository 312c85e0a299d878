"""Kernel machines with scikit-learn's interface, on Mercer's solvers."""

from mercer._auto import AutoClassifier, AutoRegressor
from mercer._load import MultiTargetModel, load
from mercer._logistic import KernelLogisticRegression
from mercer._pca import KernelPCA
from mercer._report import Report
from mercer._ridge import KernelRidge
from mercer._svc import SVC, NuSVC
from mercer._svr import SVR, NuSVR, OneClassSVM

__version__ = "0.1.0"

__all__ = [
    "SVC",
    "SVR",
    "AutoClassifier",
    "AutoRegressor",
    "KernelLogisticRegression",
    "KernelPCA",
    "KernelRidge",
    "MultiTargetModel",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Report",
    "load",
]
