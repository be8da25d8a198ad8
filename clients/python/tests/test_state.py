from fencepost import Erased, Write


def test_kept_values_are_read_back_newest_first(client, name):
    with client.lease_all([name]) as leases:
        lease = leases[name]
        lease.write({"k": 1})
        lease.write({"k": 2}, keep=3)
        client.commit([Write(lease, {"k": 3}, keep=3)])
        leases.write({name: {"k": 4}}, keep=3)
        found = [(entry.value, entry.kept) for entry in lease.versions("k")]
        assert found == [(4, None), (3, True), (2, True), (1, True)]
        lease.write({"k": 5}, keep=0)
    assert [entry.raw for entry in client.versions(name, "k")] == ["5"]


def test_lists_go_backwards_and_give_sizes(client, name):
    with client.lease(name) as lease:
        lease.write({"a": 1, "b": "é"})
        assert [entry.key for entry in lease.entries(reverse=True)] == ["b", "a"]
        assert [(each.key, each.size) for each in lease.sizes(reverse=True)] == [("b", 4), ("a", 1)]


def test_erase_takes_as_many_steps_as_it_needs(client, name):
    with client.lease(f"{name}/wide") as lease:
        for start in range(0, 2500, 500):
            lease.write({str(key): key for key in range(start, start + 500)})
    with client.lease(f"{name}/held") as held:
        held.write({"k": 1})
        assert client.erase(f"{name}/", older_than=3600) == Erased(0, 2, False)
        assert client.erase(f"{name}/") == Erased(1, 1, False)
    assert [each.lease for each in client.list_leases(name)] == [f"{name}/held"]
