// Runs inside a report, and lists what a reader would find wrong with it in the element #faults.
"use strict";

/** Text boxes are taller than their letters, so neighbouring lines may touch by this much. */
const SLACK_PX = 3;

/**
 * @param {DOMRect} a
 * @param {DOMRect} b
 * @returns {boolean}
 */
function overlap(a, b) {
  return (
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > SLACK_PX
  );
}

/**
 * @param {Element} svg
 * @returns {string[]}
 */
function figureFaults(svg) {
  const frame = svg.getBoundingClientRect();
  const labels = Array.from(svg.querySelectorAll("text"), (text) => ({
    words: text.textContent,
    box: text.getBoundingClientRect(),
  }));
  const faults = [];
  if (!svg.querySelector("title")) {
    faults.push("it is empty, or shows no value on hover");
  }
  if (/\b(nan|inf)\b/.test(svg.outerHTML)) {
    faults.push("it holds a value that is not a number");
  }
  labels.forEach(({ words, box }, index) => {
    if (box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom) {
      faults.push(`"${words}" is cut off`);
    }
    for (const other of labels.slice(0, index)) {
      if (overlap(box, other.box)) {
        faults.push(`"${words}" overlaps "${other.words}"`);
      }
    }
  });
  if (new DOMParser().parseFromString(svg.outerHTML, "image/svg+xml").querySelector("parsererror")) {
    faults.push("it is not well-formed");
  }
  return faults;
}

/** @returns {string[]} */
function pageFaults() {
  const figures = Array.from(document.querySelectorAll("figure"));
  const faults = figures.flatMap((figure) => {
    const svg = figure.querySelector("svg");
    const file = figure.querySelector(".file");
    return svg && file
      ? figureFaults(svg).map((fault) => `${file.textContent}: ${fault}`)
      : ["a figure has no drawing or no file"];
  });
  if (figures.length === 0) {
    faults.push("the page has no figure");
  }
  if (document.documentElement.scrollWidth > document.documentElement.clientWidth) {
    faults.push("the page scrolls sideways");
  }
  if (Array.from(document.querySelectorAll(".table")).some((box) => box.scrollWidth > box.clientWidth)) {
    faults.push("a table is cut off");
  }
  if (document.scripts.length > 1 || document.querySelector("[src], [href], [onerror]")) {
    faults.push("the page has a script, or refers to something outside itself");
  }
  return faults;
}

const list = document.createElement("pre");
list.id = "faults";
list.textContent = ["", ...pageFaults().map((fault) => `FAULT ${fault}`), "INSPECTED", ""].join("\n");
document.body.append(list);
