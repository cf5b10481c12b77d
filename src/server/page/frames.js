// A source is a frame before it is sent: {name, frame, images}, where `images` maps cameras to files.

const SAMPLES = ["samples/drive/", "samples/eight_cameras/"];
const SAMPLE_IMAGE = "samples/drive/images/000_CAM_FRONT.jpg";

const isJson = (file) => file.name.toLowerCase().endsWith(".json");
const fileName = (path) => path.split(/[/\\]/).pop();

// [camera, path] for each image that a frame names, in any of the frame's forms.
function namedImages(frame) {
  const images = {...frame.images, ...(frame.image && {image: frame.image})};
  const present = Object.entries(images).filter(([, entry]) => entry !== null);
  return present.map(([key, entry]) => [entry.name ?? entry.camera ?? key, String(entry.image ?? entry)]);
}

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
  return response;
}

// [folder, frame] of the first sample that was taken with a model's cameras.
async function findSample(cameras) {
  for (const folder of SAMPLES) {
    const frame = await (await download(`${folder}000.json`)).json();
    if (namedImages(frame).every(([camera]) => cameras.includes(camera))) return [folder, frame];
  }
  throw new Error("No sample has this model's cameras. Drop a frame's JSON and its images.");
}

// A model without `cameras` takes one image.
export async function sampleSource(cameras) {
  const [folder, frame] = cameras ? await findSample(cameras) : ["", {image: SAMPLE_IMAGE}];
  const load = async ([camera, path]) => [camera, await (await download(folder + path)).blob()];
  return {name: "the sample", frame, images: await Promise.all(namedImages(frame).map(load))};
}

async function readFrame(file) {
  try {
    return {...JSON.parse(await file.text())};
  } catch (error) {
    throw new Error(`${file.name} is not valid JSON: ${error.message}`);
  }
}

// A frame's JSON and its images may lie in different folders, so they may come in several drops.
export class DroppedFiles {
  #images = new Map();
  #frameFile;
  #lastImage;

  add(files) {
    const frameFiles = files.filter(isJson);
    if (frameFiles.length > 1) throw new Error(`Drop one frame's JSON at a time, not ${frameFiles.length}.`);
    this.#frameFile = frameFiles[0] ?? this.#frameFile;
    this.#lastImage = frameFiles.length ? undefined : files.at(-1);
    for (const file of files) this.#images.set(file.name, file);
  }

  async source(takesOneImage) {
    if (takesOneImage && this.#lastImage) {
      const frame = this.#frameFile && (await readFrame(this.#frameFile));
      const isAwaited = frame && namedImages(frame).some(([, path]) => fileName(path) === this.#lastImage.name);
      if (!isAwaited) return {name: this.#lastImage.name, frame: {}, images: [["image", this.#lastImage]]};
    }
    if (!this.#frameFile) throw new Error("Now drop the frame's JSON, which holds the calibration.");
    const frame = await readFrame(this.#frameFile);
    const wanted = namedImages(frame).map(([camera, path]) => [camera, fileName(path)]);
    const names = [...new Set(namedImages(frame).map(([, path]) => path))].map(fileName);
    const twice = names.find((name, i) => names.indexOf(name) < i);
    if (twice) throw new Error(`Several images are named ${twice}, and a browser hides their folders. Rename them.`);
    const missing = wanted.map(([, name]) => name).filter((name) => !this.#images.has(name));
    if (missing.length) throw new Error(`Now drop the images of ${this.#frameFile.name}: ${missing.join(", ")}`);
    return {name: this.#frameFile.name, frame, images: wanted.map(([camera, name]) => [camera, this.#images.get(name)])};
  }
}

export function toForm(source, changes) {
  const form = new FormData();
  form.append("frame", new Blob([JSON.stringify({...source.frame, ...changes})]));
  for (const [camera, file] of source.images) form.append(camera, file);
  return form;
}
