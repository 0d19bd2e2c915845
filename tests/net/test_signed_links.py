"""A presigned link is a secret, and expires."""

import re

import pytest

from tests.net.runs import T4, with_kernels
from tests.support.cache import stored_bytes


class Signer:
    """Has a server sign the links of its pages, and refuse a file under any but the current signature."""

    def __init__(self, server, *, expire_after=None):
        self.generation, self.served, self.expire_after = 1, 0, expire_after
        server.max_age, server.sidecars = 10**6, False
        server.fail("/simple/", self.page)
        server.fail("/files/", self.file)

    @property
    def signature(self):
        return f"X-Amz-Signature=c0ffee{self.generation}"

    def page(self, handler):
        kind, body = handler.server.page(handler.path.split("/")[-2])
        query = f"?X-Amz-Expires=60{'&amp;' if 'html' in kind else '&'}{self.signature}"
        handler.document(kind, re.sub(rb'(files/[^"#]+)', rb"\1" + query.encode(), body))

    def file(self, handler):
        self.served += 1
        self.generation += self.served == self.expire_after
        return handler.serve() if handler.path.endswith(self.signature) else handler.reply(403)


@pytest.mark.parametrize("as_html", [False, True])
def test_no_signature_is_stored_and_a_later_run_gets_a_new_one(server, check, as_html):
    server.add(with_kernels("sm_90")).as_html = as_html
    signer, arguments = Signer(server), ("kernels-cu12", *T4, "--cache-dir", "cache", "--no-fixes", "-v")
    first = check(*arguments, "--inspect", "never")
    signer.generation += 1
    second = check(*arguments)
    assert (first.exit, second.outcome) == (0, (1, {"gpu-arch"}))
    assert check(*arguments, "--offline").outcome == second.outcome
    stored = stored_bytes("cache")
    assert b"c0ffee" not in stored and "c0ffee" not in first.out + first.err + second.out + second.err


@pytest.mark.parametrize("expire_after", [1, 2])
def test_a_link_that_expires_during_a_run_is_renewed(server, check, expire_after):
    Signer(server.add(with_kernels("sm_90")), expire_after=expire_after)
    assert check("kernels-cu12", *T4, "--no-fixes").outcome == (1, {"gpu-arch"})
    assert len(server.paths("/simple/")) == 2


def test_a_link_that_stays_refused_is_unknown(server, check):
    server.fail("/files/", 403)
    Signer(server.add(with_kernels("sm_90")))
    run = check("kernels-cu12", *T4)
    assert run.outcome == (4, {"unreachable"}) and "c0ffee" not in run.out
