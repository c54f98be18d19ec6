"""Rolling, tumbling and whole-column statistics: fast, free of drift, and the same on any device.

`rolling` gives a result for each row, `bucket` for each window, and `reduce` for the whole series.
They take NumPy, CuPy and PyTorch arrays, and pandas, Polars and PyArrow tables, and give back what
they were given.

>>> import numpy as np
>>> import windrow as wr
>>> wr.rolling(np.array([1.0, 2, 4, 8]), "mean", 2)
array([nan, 1.5, 3. , 6. ])
>>> wr.reduce(np.array([[1, 2], [30, 40]]), "min,max")
{'min': array([ 1, 30]), 'max': array([ 2, 40])}

On a table, `by` names keys, and `time` lets a window be a duration:

>>> import pandas as pd
>>> trades = pd.DataFrame({
...     "ts": pd.to_datetime(["2031-05-14 09:30", "2031-05-14 09:31", "2031-05-14 09:32"]),
...     "symbol": ["ACME", "BOLT", "ACME"], "price": [40, 118, 42], "size": [100, 200, 300]})
>>> wr.rolling(trades, "vwap=sum(price*size)/sum(size) over 5min", time="ts", by="symbol")
  symbol                  ts   vwap
0   ACME 2031-05-14 09:30:00   40.0
1   BOLT 2031-05-14 09:31:00  118.0
2   ACME 2031-05-14 09:32:00   41.5

Aggregates
----------
count rows sum mean min max first last argmin argmax var std skew kurt prod
median p99 (any percentile) rank mad distinct
wma ewma:HALF_LIFE ewvar:HALF_LIFE ewstd:HALF_LIFE ema:SPAN
integral twmean increase rate
cov:X corr:X slope:X wmean:X min_by:X max_by:X ewcov:X:HALF_LIFE ewcorr:X:HALF_LIFE

A list such as "mean,std" applies to every numeric column, or to `columns`. Definitions such as
"z=(price-mean(price))/std(price) over 20; move=diff(price)" name their own results. A lone array
is called `value` in them. NaN, nulls and masked values are missing, and are skipped.

See also
--------
help(windrow.Keywords) lists the options. `Query` prepares a query for many runs, `Stream` runs one
on batches, and `windrow.bottleneck` has Bottleneck's moving functions.
"""

import atexit

from . import _core
from ._functions import bucket, reduce, rolling
from ._keywords import Keywords
from ._query import Query
from ._stream import Stream

__all__ = ["Keywords", "Query", "Stream", "bucket", "reduce", "rolling"]
__version__ = _core.version

atexit.register(_core.close_session)
