import {Clicks} from "./clicks.js";
import {DroppedFiles, sampleSource, toForm} from "./frames.js";
import {byId, showError, showModel, showResult, showThresholds} from "./view.js";

const dropped = new DroppedFiles();
const clicks = new Clicks();
let info, source, shown;
let movedThresholds = {};

const takesPrompts = () => !info.cameras;

async function ask(path, options) {
  const token = byId("token").value.trim();
  const response = await fetch(path, {...options, headers: token ? {Authorization: `Bearer ${token}`} : {}});
  byId("sign-in").hidden = response.status !== 401;
  const reply = await response.json();
  if (!response.ok) throw new Error(response.status === 401 && !token ? "This server needs its token." : reply.error);
  return reply;
}

// Actions take turns, so that a slow reply cannot replace a later one.
let lastAction = Promise.resolve();
let waiting = 0;
function act(action) {
  const main = document.querySelector("main");
  main.ariaBusy = ++waiting > 0;
  lastAction = lastAction.then(action).then(() => showError(), showError).then(() => (main.ariaBusy = --waiting > 0));
}

// However often a control changes during a run, one more run follows.
let runIsDue = false;
function runSoon() {
  if (runIsDue || !source) return;
  runIsDue = true;
  act(() => ((runIsDue = false), source && run()));
}

const typedPrompts = (frame) => (frame.prompts ?? []).map((prompt) => prompt?.text ?? prompt?.name ?? prompt).join(", ");

function changes() {
  const params = {...source.frame.params, ...movedThresholds};
  if (!takesPrompts()) return {params, stream: {...source.frame.stream, id: byId("stream").value, reset: true}};
  if (clicks.prompts.length) return {params, prompts: clicks.prompts}; // Phrases would make each click wait.
  const typed = byId("prompts").value;
  if (typed && typed === typedPrompts(source.frame)) return {params}; // The file's own prompts may hold boxes.
  return {params, prompts: typed.split(",").map((text) => text.trim()).filter(Boolean)};
}

async function run() {
  shown = await ask(`models/${info.model}/predict?picture=true`, {method: "POST", body: toForm(source, changes())});
  showResult(shown);
}

function setSource(chosen) {
  source = chosen;
  shown = undefined;
  clicks.clear();
  byId("run").disabled = !source;
  byId("source").textContent = source?.name ?? "";
}

async function runSource(chosen) {
  setSource(chosen);
  if (Array.isArray(source.frame.prompts)) byId("prompts").value = typedPrompts(source.frame);
  showThresholds({...source.frame.params, ...movedThresholds});
  await run();
}

async function chooseModel() {
  info = await ask(`models/${byId("model").value}/info`);
  movedThresholds = {};
  setSource();
  showModel(info, takesPrompts());
  byId("summary").textContent = `Run the sample, or drop ${takesPrompts() ? "an image" : "a frame's JSON and its images"} here.`;
}

async function connect() {
  const models = await ask("v1/models");
  byId("model").replaceChildren(...models.data.map((model) => new Option(model.id)));
  await chooseModel();
  byId("controls").hidden = false;
}

function takeFiles([...files]) {
  if (!info || !files.length) return;
  act(async () => {
    dropped.add(files);
    await runSource(await dropped.source(takesPrompts()));
  });
}

function on(target, type, handle) {
  target.addEventListener(type, (event) => (event.preventDefault(), handle(event)));
}

on(byId("sign-in"), "submit", () => act(connect));
on(byId("controls"), "submit", runSoon);
on(byId("prompts"), "input", () => clicks.clear());
on(byId("picture"), "click", (event) => info.tracker?.available && shown && clicks.add(event, shown) && runSoon());
on(byId("next-object"), "click", () => clicks.nextObject());
on(byId("undo-click"), "click", () => (clicks.undo(), runSoon()));
on(byId("clear-clicks"), "click", () => (clicks.clear(), runSoon()));
on(byId("model"), "change", () => act(chooseModel));
on(byId("sample"), "click", () => act(async () => runSource(await sampleSource(info.cameras))));
on(byId("thresholds"), "change", ({target}) => ((movedThresholds[target.name] = target.valueAsNumber), runSoon()));
on(byId("files"), "change", ({target}) => (takeFiles(target.files), (target.value = "")));
on(document, "dragover", () => document.body.classList.add("dragging"));
on(document, "dragleave", () => document.body.classList.remove("dragging"));
on(document, "drop", (event) => (document.body.classList.remove("dragging"), takeFiles(event.dataTransfer.files)));
act(connect);
