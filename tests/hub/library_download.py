"""Downloads with huggingface_hub, from loopback only: library_download.py REPOSITORY REVISION FILE...

It is a process of its own because the library reads HF_ENDPOINT once, when it is imported.
"""

import sys


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise SystemExit(f"a test must not reach {arguments[0]}")


if __name__ == "__main__":
    sys.addaudithook(refuse_other_hosts)
    from huggingface_hub import hf_hub_download, hf_hub_url

    repository, revision, *names = sys.argv[1:]
    for name in names:
        assert hf_hub_url(repository, name, revision=revision).startswith("http://127.0.0.1:")
        print(hf_hub_download(repository, name, revision=revision))
