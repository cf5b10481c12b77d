// The objects that the user has clicked on the picture, as prompts.

export class Clicks {
  prompts = [];
  #isOpen = false; // The next click belongs to the last object.

  // Gives false for a click beside the image.
  add(event, result) {
    const picture = event.target;
    const [left, top, width, height] = result.image_in_picture;
    const zoom = picture.naturalWidth / picture.clientWidth;
    const shares = [(event.offsetX * zoom - left) / width, (event.offsetY * zoom - top) / height];
    if (shares.some((share) => share < 0 || share > 1)) return false;
    if (!this.#isOpen) this.prompts.push({points: [], point_labels: []});
    this.#isOpen = true;
    this.prompts.at(-1).points.push(shares.map((share, axis) => share * result.meta.image_size[axis]));
    this.prompts.at(-1).point_labels.push(event.shiftKey ? 0 : 1);
    return true;
  }

  undo() {
    const last = this.prompts.at(-1);
    last?.points.pop();
    last?.point_labels.pop();
    this.#isOpen = last?.points.length > 0;
    if (!this.#isOpen) this.prompts.pop();
  }

  nextObject() {
    this.#isOpen = false;
  }

  clear() {
    this.prompts = [];
    this.#isOpen = false;
  }
}
