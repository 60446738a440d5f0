from unittest.mock import patch

import dask
import pytest
from distributed import LocalCluster

from fieldside.host.errors import FieldsideError
from fieldside.sim.evaluation import parallel


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr(parallel, "_TIMEOUT_S", 2)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),  # shortens the teardown
        LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster,
    ):
        yield cluster


def test_worker_with_different_version_rejects_tasks(cluster):
    with parallel.open_workers(None, cluster.scheduler_address) as pool:
        local_digest = parallel.compute_source_digest
        digests = iter(["client version"])  # the first call is the client's
        with (
            patch.object(parallel, "compute_source_digest", lambda: next(digests, local_digest())),
            pytest.raises(FieldsideError, match="another version"),
        ):
            list(parallel.parallel_map(abs, [-1], pool))


@pytest.mark.parametrize("component", ["worker", "scheduler"])
def test_losing_cluster_component_raises_error(cluster, component):
    with parallel.open_workers(None, cluster.scheduler_address) as pool:
        assert list(parallel.parallel_map(abs, [-1, -2], pool)) == [1, 2]
        cluster.sync((cluster.workers[0] if component == "worker" else cluster.scheduler).close)
        with pytest.raises(FieldsideError, match=f"lost the .*Dask {component}"):
            list(parallel.parallel_map(abs, [-1, -2], pool))
