"""A stand-in for torch's ONNX export, whose files work only in the test that made them."""

from types import SimpleNamespace

import onnxruntime
import torch
from onnx import helper, numpy_helper

from recochain.models.builder import OPSET


def skip_exports(monkeypatch):
    networks, real_run = {}, onnxruntime.InferenceSession.run

    def export(network, arguments, *, input_names, output_names, **_):
        """A graph with the right names and weights, which computes nothing."""
        name = f"unexported {len(networks)}"
        networks[name] = network, input_names, output_names
        types = (helper.np_dtype_to_tensor_dtype(each.numpy().dtype) for each in arguments[0])
        graph = helper.make_graph(
            [helper.make_node("Identity", input_names[:1], [each]) for each in output_names],
            name,
            [helper.make_tensor_value_info(n, next(types), None) for n in input_names],
            [helper.make_empty_tensor_value_info(each) for each in output_names],
            [numpy_helper.from_array(v.numpy(), n) for n, v in network.state_dict().items()],
        )
        opsets = [helper.make_opsetid("", OPSET)]
        return SimpleNamespace(
            model_proto=helper.make_model_gen_version(graph, opset_imports=opsets)
        )

    @torch.no_grad()
    def run(session, wanted, feed):
        name = session.get_modelmeta().graph_name
        if name not in networks:
            return real_run(session, wanted, feed)
        network, inputs, outputs = networks[name]
        found = network(tuple(torch.tensor(feed[each]) for each in inputs))
        return [found[outputs.index(each)].numpy() for each in wanted]

    monkeypatch.setattr(torch.onnx, "export", export)
    monkeypatch.setattr(onnxruntime.InferenceSession, "run", run)
