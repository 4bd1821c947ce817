import json
import os

import psutil

import lapsym


def test_a_dask_cluster_gives_the_same_numbers_even_if_a_worker_is_lost(optional, run):
    distributed = optional("distributed")
    options = {"set": {"m": 1}, "backend": "sampled", "budget": 0.02, "rng": 0}
    expected = lapsym.verify("knn", **options)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        line = f"verify knn --set m=1 --backend sampled --budget 0.02 --json --scheduler {cluster.scheduler_address}"
        assert json.loads(run(line).stdout)["checks"] == json.loads(json.dumps(expected.to_json()["checks"]))
        with distributed.Client(cluster) as client:
            lost = []

            def lose_a_worker(label, done, total):
                if done == 1 and not lost:
                    lost.append(psutil.Process(next(iter(client.run(os.getpid).values()))))
                    lost[0].kill()

            found = lapsym.verify("knn", **options, executor=client.get_executor(pure=False), progress=lose_a_worker)
    assert lost
    assert found.checks == expected.checks
