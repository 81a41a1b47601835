"""Baselines that TheRock's own scripts stored, under their names for our cases."""

import pytest

from rocmtest.bench.adapters import rocblas, rocrand
from rocmtest.bench.case import AdapterInputs
from rocmtest.bench.config import load_config
from rocmtest.bench.execute import Baselines
from rocmtest.bench.suites import list_suites
from rocmtest.config.settings import Settings
from rocmtest.history.records import Series


@pytest.mark.parametrize(
    ("columns", "values", "name"),
    [
        (
            "transA,transB,M,N,K,alpha,lda,beta,ldb,ldc",
            "N,T,2,3,4,1,5,0,6,7",
            "gemm_NT_2_3_4_1_5_0_6_7",
        ),
        (
            "transA,transB,M,N,K,alpha,lda,beta,ldb,ldc,ldd,batch_count",
            "N,T,2,3,4,1,5,0,6,7,8,1",
            "gemm_hpa_hgemm_h_s_NT_2_3_4_1_5_0_6_7_8_bc1",
        ),
        ("transA,M,N,alpha,lda,incx,beta,incy", "T,2,3,1,4,5,0,6", "gemv_T_2_3_1_4_5_0_6"),
        ("a_type,M,N,alpha,lda,incx,incy", "f32_r,2,3,1,4,5,6", "ger_f32_r_2_3_1_4_5_6"),
        ("N,incx,incy,algo", "9,1,2,0", "dot_9_1_2_0"),
    ],
)
def test_rocblas(columns, values, name):
    (found,) = rocblas.parse(f"{columns},rocblas-Gflops\n{values},1.5", 0.1)
    assert found.therock_name == name


def test_rocrand_has_one_only_where_it_is_not_ambiguous():
    header = "engine,distribution,name,real_time,time_unit,throughput_gigabytes_per_second\n"
    rows = "xorwow,normal,a,1,ms,5\nxorwow,poisson,b,1,ms,5\nxorwow,poisson,c,1,ms,5\n"
    assert [each.therock_name for each in rocrand.parse(header + rows)] == ["xorwow_normal", "", ""]


def test_hipblaslt_with_b_transposed(here, tree):
    (here / "config.yml").write_text("Config:")
    (here / "hipblaslt.json").write_text('{"ntinput_shapes": ["2 3 7 1"]}')
    settings = Settings.read()
    suites = list_suites(AdapterInputs(load_config(settings, None), settings, tree, ()))
    ((case, _),) = next(suite.cases for suite in suites if suite.name == "hipblaslt")
    (found,) = case.parse("m,hipblaslt-Gflops\n2,5")
    assert found.name.startswith("gemm_N_T_2_3_7_1_2_14_0_3_")
    assert found.therock_name.startswith("gemm_N_T_2_3_7_1_2_14_0_7_")


def test_our_own_name_comes_first():
    ours, stored = Series("t", "ours", "", "gpu"), {Series("t", "theirs", "", ""): "theirs"}
    assert Baselines("", {}, "", stored).baseline(ours, "theirs") == "theirs"
    assert Baselines("", {}, "", stored | {ours: "ours"}).baseline(ours, "theirs") == "ours"
