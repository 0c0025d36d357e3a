"""A URL works wherever a path does, and gives the bytes that a local path gives."""

import json
import subprocess
import sys

import pytest
from clients import KEY, SECRET
from conftest import SEED, Place

TUTORIAL = "recommenditembased --booleanData true -s SIMILARITY_EUCLIDEAN_DISTANCE"
RATINGS = "".join(f"{n // 9},{n * n % 1009},{n % 5 + 1}\n" for n in range(150_000)).encode()


def test_the_tutorial(itemcf, hdfs):
    hdfs.put("user/hdfs/userCF/item.csv", SEED)
    folder = f"{hdfs.url}/user/hdfs/userCF"
    itemcf(f"{TUTORIAL} -i {folder}/ -o {folder}//result/ --tempDir {hdfs.url}/tmp/1")
    printed = itemcf(f"cat {folder}/result")
    assert len(printed) == 217
    assert printed.startswith(b"1\t[104:1.280239,106:1.1462644,105:1.0653841,107:0.33333334]\n")
    assert hdfs.get("user/hdfs/userCF/result/part-r-00000") == printed

    status, _, said = itemcf.attempt(f"{TUTORIAL} -i userCF -o /user/hdfs/userCF/result")
    assert (status, f"userCF is {folder}, by fs.defaultFS" in said) == (0, True), said
    assert itemcf("cat hdfs:///user/hdfs/userCF/result") == printed
    assert [path.name for path in itemcf.folder.iterdir()] == ["item.csv"]


def test_folders_and_globs(itemcf, place):
    for name in ["a/1.csv", "a/2.csv", "a/_skip", "b/c/3 é%.csv", "b/4.txt"]:
        place.put(name, f"{name}\n".encode())
    place.put("a/empty.csv", b"")
    for pattern, names in {
        "": ["a/1.csv", "a/2.csv", "b/4.txt", "b/c/3 é%.csv"],
        "*/*.csv": ["a/1.csv", "a/2.csv"],
        "{a/[^1].csv,b/c}": ["a/2.csv", "b/c/3 é%.csv"],
        "**/3*": ["b/c/3 é%.csv"],
    }.items():
        assert itemcf(f"cat {place}/{pattern}").decode().splitlines() == names
    itemcf.fails(f"cat {place}/*.none", "matches no file")
    itemcf.fails(f"cat {place}/none", "cannot read it")


def test_a_listing_of_several_pages(itemcf, place):
    # S3's pages hold 1,000 names, and the minicluster's 100.
    count = 1010 if str(place).startswith("s3") else 110
    for number in range(count - 1):
        place.put(f"{number:04}", b"")
    place.put("last", b"last\n")
    assert itemcf(f"cat {place}") == b"last\n"


def test_side_files_models_and_reports(itemcf, place):
    place.put("item.csv", SEED)
    for name, content in {"out.txt": b"104\n", "best.toml": b'similarity = "cosine"\n'}.items():
        place.put(name, content)
        (itemcf.folder / name).write_bytes(content)
    line = "-i {0}/item.csv --config {0}/best.toml --exclude-items {0}/out.txt -o -"
    expected = itemcf(line.format("."))
    for _ in range(2):
        assert itemcf(line.format(place) + f" --summary {place}/summary.json") == expected
        itemcf(f"train -i {place}/item.csv -o {place}/model")
        itemcf(f"evaluate -i item.csv --report {place}/report.html")
    assert json.loads(place.get("summary.json"))["inputs"] == [f"{place}/item.csv"]
    assert b"</html>" in place.get("report.html")
    assert itemcf(f"recommend --model {place}/model") == itemcf("-i item.csv -o -")
    for name in ["summary.json", "model"]:
        assert SECRET.encode() not in place.get(name)


def test_python(itemcf, place):
    place.put("item.csv", SEED)
    script = f"""import itemcf
model = itemcf.fit("{place}/item.csv")
model.save("{place}/model")
assert itemcf.load("{place}/model").recommend("1") == model.recommend("1")"""
    subprocess.run([sys.executable, "-c", script], env=itemcf.environment, check=True)


@pytest.mark.parametrize(
    "options",
    ["", "--format sequencefile --layout block --compress snappy"]
    + [f"--compress {codec}" for codec in ["gzip", "bzip2", "zstd", "lz4", "lzo"]],
)
def test_word_count_in_splits(itemcf, place, options):
    (itemcf.folder / "text").write_bytes(text := RATINGS[:600_000].replace(b",", b" ") + b"\n")
    itemcf(f"convert {options} text {place}/in")
    if "lzo" in options:
        itemcf(f"lzo-index {place}/in/")
        assert any(name.endswith(".lzo.index") for name in place.files())
    if "sequencefile" not in options:
        assert itemcf(f"cat {place}/in") == text
    itemcf(f"convert {options} text in")
    itemcf(f"wordcount -D mapred.max.split.size=100000 {place}/in {place}/out")
    assert place.get("out/part-r-00000") == itemcf("wordcount in -")


def test_parquet(itemcf, place):
    (itemcf.folder / "many.csv").write_bytes(RATINGS)
    itemcf(f"-i many.csv -o {place}/lists.parquet")
    itemcf("-i many.csv -o lists.parquet")
    assert itemcf(f"cat {place}/lists.parquet") == itemcf("cat lists.parquet")


def test_a_large_file_and_one_that_changes(itemcf, place):
    (itemcf.folder / "large").write_bytes(large := RATINGS * 11)
    itemcf(f"convert large {place}/large.txt")
    assert place.get("large.txt") == large
    assert itemcf(f"cat {place}/large.txt") == large

    # The full pipe holds it near the file's start.
    reader = itemcf.start(f"cat {place}/large.txt")
    reader.stdout.read(1)
    place.put("large.txt", large[::-1])
    _, errors = reader.communicate()
    assert (reader.returncode, b"changed while it was read" in errors) == (1, True), errors


def test_kept_stages_resume_from_a_remote_input(itemcf, place):
    place.put("item.csv", SEED)
    line = f"-i {place}/item.csv -o - --keep-stages stages"
    assert itemcf(line) == itemcf(line)
    place.put("item.csv", changed := SEED.replace(b"101", b"901"))
    (itemcf.folder / "item.csv").write_bytes(changed)
    assert itemcf(line) == itemcf("-i item.csv -o -")


def test_what_must_be_local(itemcf, place):
    for line in ["-i item.csv -o - --keep-stages", "-i item.csv -o - --temp-dir", "serve --model"]:
        itemcf.fails(f"{line} {place}/x", "must be on a local disk")


def test_credentials(itemcf, s3):
    place = Place(s3)
    place.put("item.csv", SEED)
    assert itemcf(f"cat {place}/item.csv".replace("s3:", "s3a:")) == SEED
    said = itemcf.fails(f"cat s3://{KEY}:{SECRET}@shop/x", "may not hold credentials")
    said += itemcf.fails(f"-i item.csv -o {place}/x", "403", AWS_SECRET_ACCESS_KEY="mistyped")
    assert not any(secret in said for secret in [KEY, SECRET, "mistyped"])
    blank = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
    itemcf.fails(f"cat {place}", "no AWS credentials", **blank)


def test_an_empty_variable_is_not_set(itemcf, s3):
    s3.put("empty-variables.csv", SEED)
    empty = {"AWS_ENDPOINT_URL_S3": "", "AWS_SESSION_TOKEN": ""}
    assert itemcf(f"cat {s3.url}/empty-variables.csv", **empty) == SEED


def test_a_name_service_of_one_namenode(itemcf, hdfs, tmp_path):
    hdfs.put("name-service.csv", SEED)
    name, value = "dfs.namenode.rpc-address.shop", hdfs.url.removeprefix("hdfs://")
    setting = f"<property><name>{name}</name><value>{value}</value></property>"
    (tmp_path / "hdfs-site.xml").write_text(f"<configuration>{setting}</configuration>")
    assert itemcf("cat hdfs://shop/name-service.csv", HADOOP_CONF_DIR=str(tmp_path)) == SEED
