"""Exported models in a real Solr, which this file starts on loopback and stops. docs/solr.md says how to get one."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import engines
import numpy as np
import pandas as pd
import psutil
import pytest

import ltrlib

pytestmark = pytest.mark.skipif(
    not os.environ.get("LTRLIB_SOLR"), reason="there is no Solr: set LTRLIB_SOLR to its bin/solr, as .ci/run does"
)

CONFIG = """<config>
  <luceneMatchVersion>9.0</luceneMatchVersion>
  <schemaFactory class="ClassicIndexSchemaFactory"/>
  <requestHandler name="/select" class="solr.SearchHandler"/>
  <queryParser name="ltr" class="org.apache.solr.ltr.search.LTRQParserPlugin"/>
</config>"""
SCHEMA = """<schema name="test" version="1.6">
  <fieldType name="string" class="solr.StrField"/>
  <fieldType name="text" class="solr.TextField">
    <analyzer><tokenizer name="whitespace"/></analyzer>
  </fieldType>
  <fieldType name="float" class="solr.FloatPointField" docValues="true"/>
  <field name="id" type="string"/>
  <field name="brand" type="string"/>
  <field name="category" type="string"/>
  <field name="title" type="text"/>
  <dynamicField name="*" type="float"/>
  <uniqueKey>id</uniqueKey>
</schema>"""
CORES = ("hard", "shop")


class Solr:
    def __init__(self, port):
        self.address = f"127.0.0.1:{port}"
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(self, path, body=None, method=None):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"http://{self.address}/solr/{path}", body, headers, method=method)
        try:
            return json.load(self.opener.open(request, timeout=60))
        except urllib.error.HTTPError as error:
            raise OSError(error.read().decode()[:2000]) from None

    def index(self, core, rows):
        """A gap is a field that the document lacks."""
        documents = [
            {"id": str(at)} | {field: value for field, value in row.items() if not engines.is_gap(value)}
            for at, row in enumerate(rows)
        ]
        self.call(f"{core}/update", json.dumps({"delete": {"query": "*:*"}}).encode())
        self.call(f"{core}/update?commit=true", json.dumps(documents).encode())

    def wait_for(self, core, process):
        deadline = time.monotonic() + 180
        while True:
            try:
                return self.call(f"{core}/select?q=*:*")
            except OSError:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.5)


@pytest.fixture(scope="module")
def solr(tmp_path_factory):
    home = tmp_path_factory.mktemp("solr")
    (home / "solr.xml").write_text("<solr/>", encoding="utf-8")
    for core in CORES:
        (home / core / "conf").mkdir(parents=True)
        for name, text in {"core.properties": "", "conf/solrconfig.xml": CONFIG, "conf/schema.xml": SCHEMA}.items():
            (home / core / name).write_text(text, encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"SOLR_MODULES": "ltr", "SOLR_JETTY_HOST": "127.0.0.1", "SOLR_LOGS_DIR": str(home / "logs")}
    settings |= {"SOLR_PID_DIR": str(home), "SOLR_LOG_LEVEL": "WARN", "STOP_PORT": "0"}
    command = [os.environ["LTRLIB_SOLR"], "start", "-f", "-p", str(port), "--solr-home", home, "--force"]
    process = psutil.Popen(command, env=os.environ | settings)
    try:
        server = Solr(port)
        for core in CORES:
            server.wait_for(core, process)
        yield server
    finally:
        started = [process, *process.children(recursive=True)] if process.poll() is None else []
        for one in started:
            one.kill()
        psutil.wait_procs(started, timeout=30)


@pytest.mark.parametrize("name", engines.RANKERS)
def test_solr_gives_our_scores(solr, name, tmp_path):
    model, rows = engines.model_and_rows(name)
    required = model.export(tmp_path / "model.json", "solr", name, tmp_path / "features.json")
    assert {"tiny", "signed", "huge", "date", "mixed", "brand=Black & Decker"} <= set(required.features["feature"])
    solr.index("hard", rows)
    solr.call("hard/schema/feature-store", (tmp_path / "features.json").read_bytes(), "PUT")
    solr.call("hard/schema/model-store", (tmp_path / "model.json").read_bytes(), "PUT")

    query = {"q": "*:*", "rq": f"{{!ltr model={name} reRankDocs={len(rows)}}}", "rows": len(rows), "fl": "id,score"}
    found = solr.call(f"hard/select?{urllib.parse.urlencode(query)}")["response"]["docs"]
    scores = {int(document["id"]): document["score"] for document in found}
    engines.assert_same_up_to_a_constant([scores[at] for at in range(len(rows))], model.predict(rows))


def test_the_guide_works_as_written(solr, tmp_path):
    guide = (Path(__file__).parents[2] / "docs/solr.md").read_text(encoding="utf-8")
    script = "\n".join(re.findall(r"(?s)```sh\n(.*?)```", guide)).replace("localhost:8983", solr.address)
    assert re.findall(r"http://([^/]+)", script) == [solr.address]
    shop = ltrlib.simulate_shop(60)
    products = shop[shop["query"] == "kettle"].drop(columns=["search_id", "query", "product_id", "position", "grade"])
    solr.index("shop", products.drop(columns=["bm25", "device"]).to_dict("records"))
    first_pass = solr.call("shop/select?q=title:kettle&fl=id,score&rows=1000")["response"]["docs"]

    script = script.replace("simulate_shop()", "simulate_shop(60)").replace("curl ", "curl -sS --noproxy '*' --fail ")
    env = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    shown = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, check=True, stdout=subprocess.PIPE).stdout
    found = pd.DataFrame(json.loads(shown[shown.rindex(b'{\n  "responseHeader"') :])["response"]["docs"])

    bm25 = {int(document["id"]): document["score"] for document in first_pass}
    ids = found["id"].astype(int)
    rows = products.iloc[ids].assign(bm25=ids.map(bm25).to_numpy(), device="phone")
    ours = ltrlib.load_model(tmp_path / "model.json").predict(rows)
    assert len(found) == 10 and np.ptp(ours) > 0
    engines.assert_same_up_to_a_constant(found["score"].to_numpy(), ours)
