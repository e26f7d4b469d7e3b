"""Two processes under torchrun give what one gives. Each runs this file as a program."""

import os
import socket
import subprocess
import sys

import cullkit.torch as ours
import torch
from torch import distributed
from torch.utils._pytree import tree_leaves, tree_map

IMAGES = 4


def results_of(images, device):
    """Each has a first axis for the images."""
    generator = torch.Generator().manual_seed(0)
    head, maps = (
        torch.rand(IMAGES, *shape, generator=generator)[images].to(device)
        for shape in ((7, 500), (3, 16, 16))
    )
    found = ours.detect(head, max_detections=20, scale=1 / 16)
    regions = ours.roi_align(maps.requires_grad_(), found.boxes, 4, counts=found.counts)
    pooled = ours.max_pool2d(regions, 2).unflatten(0, (len(found), -1))
    return found, pooled.detach(), torch.autograd.grad(pooled.square().sum(), maps)[0]


def gathered(tensor):
    parts = [torch.empty_like(tensor, device="cpu") for _ in range(distributed.get_world_size())]
    distributed.all_gather(parts, tensor.cpu())
    return torch.cat(parts)


def work(device, path):
    distributed.init_process_group("gloo")
    rank, share = distributed.get_rank(), IMAGES // distributed.get_world_size()
    results = tree_map(gathered, results_of(slice(rank * share, (rank + 1) * share), device))
    if rank == 0:
        torch.save((distributed.get_world_size(), tree_leaves(results)), path)
    distributed.destroy_process_group()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_two_processes_gather_one_processs_results(device, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--master-addr=127.0.0.1", f"--master-port={free_port()}", "--local-addr=127.0.0.1"]
    subprocess.run(
        [*torchrun, *loopback, __file__, str(device), tmp_path / "results.pt"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=300,
    )
    processes, results = torch.load(tmp_path / "results.pt")
    expected = results_of(slice(None), device)
    assert processes == 2
    assert expected[0].counts.min() > 0
    torch.testing.assert_close(results, tree_leaves(expected), rtol=0, atol=0, check_device=False)


if __name__ == "__main__":
    work(*sys.argv[1:])
