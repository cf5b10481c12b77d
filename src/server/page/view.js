// All that is shown goes in as text or as a property. The content security policy refuses markup.

export const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showError(error) {
  byId("error").hidden = !error;
  byId("error").textContent = error?.message ?? "";
}

function slider(name, schema) {
  const shown = element("output", {value: schema.default});
  const input = element("input", {type: "range", name, min: 0, max: 1, step: 0.01, value: schema.default});
  input.addEventListener("input", () => (shown.value = input.value));
  return element("label", {title: schema.description}, name, shown, input);
}

export function showModel(info, takesPrompts) {
  const isThreshold = ([name, schema]) => name.endsWith("threshold") && schema.maximum === 1 && "default" in schema;
  const sliders = Object.entries(info.parameters).filter(isThreshold).map((entry) => slider(...entry));
  byId("thresholds").replaceChildren(...sliders);
  byId("device").textContent = `${info.device.description}, ${info.precision}`;
  byId("prompts-row").hidden = !takesPrompts;
  byId("clicks-row").hidden = !info.tracker?.available;
  byId("picture").classList.toggle("clickable", Boolean(info.tracker?.available));
  byId("stream-row").hidden = takesPrompts;
  for (const id of ["picture", "timings", "details"]) byId(id).hidden = true;
}

export function showThresholds(params) {
  for (const input of byId("thresholds").querySelectorAll("input")) {
    if (params?.[input.name] === undefined) continue;
    input.value = input.previousSibling.value = params[input.name];
  }
}

function summary(result) {
  if (result.results) {
    return result.results.map((answer) => `“${answer.prompt}”: ${answer.instances?.length ?? 0} found`).join(", ");
  }
  const stream = result.meta.stream?.id ?? result.meta.stream_id;
  return `${result.detections?.length ?? 0} found in stream “${stream}”`;
}

export function showResult({picture, ...result}) {
  const row = ([name, ms]) => element("tr", {}, element("td", {}, name), element("td", {}, ms.toFixed(1)));
  byId("timings").tBodies[0].replaceChildren(...Object.entries(result.timing_ms).map(row));
  byId("picture").src = `data:image/png;base64,${picture}`;
  byId("summary").textContent = summary(result);
  byId("json").textContent = JSON.stringify(result, null, 2);
  for (const id of ["picture", "timings", "details"]) byId(id).hidden = false;
}
