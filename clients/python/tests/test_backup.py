"""A prefix moves out, and back in, by the client's own steps."""

import pytest
from fencepost import RawJson, RefusedError


def test_a_prefix_moves_out_and_back(client, name):
    prefix, text = f"{name}/", '{\n "é": "C:\\\\new", "n": 1.0}'
    with client.lease(f"{prefix}board") as lease:
        lease.write({"plan": RawJson(text)})
    page = client.backup_page(prefix=prefix, limit=1)
    parts = [*page.parts]
    while page.next:
        if page.must_close:
            assert not client.close_prefix(prefix).more
        page = client.backup_page(prefix=prefix, after=page.next)
        parts += page.parts
    client.close_prefix(prefix, discard=True)
    assert client.get(lease.name, "plan") is None

    with pytest.raises(RefusedError, match="moved away"):
        client.start_restore(name, page.token_floor, prefix=prefix)
    client.start_restore(name, page.token_floor, prefix=prefix, replace=True)
    for position, part in enumerate([*parts, None]):
        assert client.restore_part(name, position, part, prefix=prefix).done == (part is None)
    assert client.get(lease.name, "plan").raw == text


def test_a_copy_leaves_its_prefix_open(client, name):
    client.lease(f"{name}/board").write({"plan": "the plan"}, then="release")
    pages = [client.backup_page(prefix=f"{name}/", copy=True)]
    while pages[-1].next:
        assert not pages[-1].must_close
        pages.append(client.backup_page(prefix=f"{name}/", copy=True, after=pages[-1].next))
    copy = str([page.parts for page in pages])
    assert copy.count("the plan") == 1
    client.lease(f"{name}/board", wait=0)
