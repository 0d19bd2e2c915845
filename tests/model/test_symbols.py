"""The names of symbols: whose they are, and how they read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucheck.model.demangle import demangle
from gpucheck.model.symbols import Exports, is_torch_symbol, pack_hashes


@pytest.mark.parametrize(
    ("symbol", "readable", "is_torch"),
    [
        ("_ZN3c104cuda9SetDeviceEa", "c10::cuda::SetDevice", True),
        ("_ZN3c105ErrorC2ENS_14SourceLocationESs", "c10::Error::Error", True),
        ("_ZN5torch8autograd4NodeD0Ev", "torch::autograd::Node::~Node", True),
        ("_ZNK2at10TensorBase8data_ptrIN3c104HalfEEEPT_v", "at::TensorBase::data_ptr<...>", True),
        ("_ZNK3c104Type3strB5cxx11Ev", "c10::Type::str", True),
        ("_ZN3c10lsERSoNS_10DeviceTypeE", "c10::operator<<", True),
        ("_ZTVN5torch8autograd12AutogradMetaE", "vtable for torch::autograd::AutogradMeta", True),
        ("_Z16THPVariable_WrapN2at10TensorBaseE", "THPVariable_Wrap", True),
        ("aoti_torch_abi_version", "aoti_torch_abi_version", True),
        ("_ZNSt6vectorIN2at6TensorESaIS1_EE9push_backERKS1_", "std::vector<...>::push_back", False),
        ("_ZSt9terminatev", "std::terminate", False),
        ("_ZN4vllm2at3addEv", "vllm::at::add", False),
        ("ncclCommInitRank", "ncclCommInitRank", False),
        ("_ZN4cut99short", "_ZN4cut99short", False),
    ],
)
def test_a_name(symbol, readable, is_torch):
    assert (demangle(symbol), is_torch_symbol(symbol)) == (readable, is_torch)


@given(st.text("NIEKSCDB_Lit123a", max_size=30))
def test_any_name_is_read_or_kept(rest):
    readable = demangle(f"_Z{rest}")
    assert readable == f"_Z{rest}" or 0 < len(readable) <= 20 * len(rest)


@given(st.sets(st.integers(0, 300), max_size=200), st.sets(st.integers(0, 300), max_size=8))
def test_a_table_of_any_length_finds_its_hashes(defined, wanted):
    assert Exports(pack_hashes(sorted(defined))).among(wanted) == defined & wanted
