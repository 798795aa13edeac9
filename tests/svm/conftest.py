import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def people():
    """A table with an id, numbers with gaps, text with gaps, a constant, and labels to learn."""
    rng, n_rows = np.random.default_rng(0), 240
    age, city = rng.integers(18, 80, n_rows), rng.choice(["Zürich", "NA", "007", ""], n_rows)
    income = np.round(rng.normal(3000, 900, n_rows), 2)
    buys = (age > 45) ^ (city == "NA")
    return pd.DataFrame(
        {
            "customer_id": np.arange(n_rows) + 1000,
            "Age": age,
            "income": np.where(rng.random(n_rows) < 0.1, np.nan, income),
            "home city": city,
            "constant": 1,
            "buys": np.where(buys, "yes", "NA"),
        }
    )
