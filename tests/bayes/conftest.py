import pytest


@pytest.fixture(scope="session")
def nile():
    """Annual flow of the Nile at Aswan (Cobb, 1978), as statsmodels ships it."""
    from statsmodels.datasets import nile

    table = nile.load_pandas().data
    return table[["year"]].astype(int), table["volume"]
