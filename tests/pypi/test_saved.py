"""The documents given to `--metadata`."""


def test_saved_metadata_also_with_text_around_it(check, write):
    file = {"filename": "jaxlib_rocm-0.4.6.5401-cp39-cp39-manylinux2014_x86_64.whl", "url": "x.whl", "size": 9}
    flat = {"name": "jaxlib-rocm", "version": "0.4.6.5401", "urls": [file]}
    documents = [flat, {"info": flat, "releases": {"0.4.6.5401": [file]}}, {"name": "jaxlib-rocm", "files": [file]}]
    texts = [f'<a href="{file["filename"]}">x</a>', "About {this}\nRaw data\n" + str(flat).replace("'", '"') + "\nJSON"]
    for path in [write(f"{n}.txt", content) for n, content in enumerate(documents + texts)]:
        assert check("--metadata", path, "--python", "3.9", "--gpu", "gfx90a", "--rocm", "5.4").outcome == (0, set())
        assert check(path, "--python", "3.9", "--gpu", "gfx90a", "--rocm", "6.4").outcome == (1, {"rocm-version"})
        assert check(path, "--gpu", "none").outcome == (1, {"python-version", "no-gpu"})
