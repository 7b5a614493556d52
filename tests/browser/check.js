// Lays out each page named in the address, on a phone and on a desktop, and lists what is wrong with it.

const hostileText = "<script>alert(1)</script>";
const knownElements = new Set(
  `html head meta title style body h1 h2 h3 p div dl dt dd ul li table tbody tr th td figure figcaption
   details summary footer svg desc g line polyline polygon rect circle path text`.split(/\s+/));

const all = (root, selector) => [...root.querySelectorAll(selector)];
const cornersOf = (x, y, width, height) => [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];

/** Each line of text in a figure, with the corners of its letters on the screen. */
function labelsOf(figure) {
  const page = figure.ownerDocument;
  const labels = [];
  for (const walk = page.createTreeWalker(figure, NodeFilter.SHOW_TEXT); walk.nextNode(); ) {
    const node = walk.currentNode;
    const element = node.parentElement;
    if (!node.data.trim() || ["title", "desc"].includes(element.localName)) continue;
    const size = parseFloat(page.defaultView.getComputedStyle(element).fontSize);
    const add = (box, place, scale) => {
      // A line's box includes room above and below its letters.
      const corners = cornersOf(box.x + 1, box.y + 1.5, box.width - 2, box.height - 3).map(place);
      labels.push({ node, element, corners, size: size * scale, text: node.data.slice(0, 40) });
    };
    if (element.localName === "text") {
      const m = element.getScreenCTM();
      add(element.getBBox(), ([x, y]) => [m.a * x + m.c * y + m.e, m.b * x + m.d * y + m.f], Math.hypot(m.a, m.b));
    } else {
      const range = page.createRange();
      range.selectNode(node);
      for (const box of range.getClientRects()) if (box.width > 2) add(box, (corner) => corner, 1);
    }
  }
  return labels;
}

/** Two rectangles at any angles overlap unless a side of one parts them. */
function overlap(first, second) {
  return [first, second].every((shape) =>
    [0, 1].every((side) => {
      const [dx, dy] = [0, 1].map((axis) => shape[side + 1][axis] - shape[side][axis]);
      const [a, b] = [first, second].map((corners) => corners.map(([x, y]) => x * dx + y * dy));
      return Math.max(...a) > Math.min(...b) && Math.max(...b) > Math.min(...a);
    }));
}

function isInside(corners, element) {
  const { left, top, bottom, width } = element.getBoundingClientRect();
  const right = left + (element.matches(".scroll") ? element.scrollWidth : width);
  return corners.every(([x, y]) => x >= left - 1 && x <= right + 1 && y >= top - 1 && y <= bottom + 1);
}

const labelsIn = (page) => all(page, "figure").map(labelsOf);

/** Each check lists a page's faults of one kind. `damage` causes such a fault, to show that the check sees it. */
const checks = {
  "label outside its plot": {
    faults: (page) =>
      labelsIn(page).flat()
        .filter(({ element, corners }) => !isInside(corners, element.closest(".picture, .scroll, figure")))
        .map(({ text }) => text),
    damage: (page) => all(page, ".x-axis text").forEach((tick) => tick.setAttribute("x", 2000)),
  },
  "labels overlap": {
    faults: (page) =>
      labelsIn(page).flatMap((labels) =>
        labels.flatMap((one, i) =>
          labels.slice(0, i)
            .filter((other) => one.node !== other.node && overlap(one.corners, other.corners))
            .map((other) => `${one.text} / ${other.text}`))),
    damage: (page) => all(page, ".y-axis text").forEach((tick) => tick.setAttribute("y", 50)),
  },
  "label too small": {
    faults: (page) => labelsIn(page).flat().filter(({ size }) => size < 9).map(({ text }) => text),
    damage: (page) => (page.querySelector(".x-axis text").style.fontSize = "6px"),
  },
  "rows of one name": {
    faults: (page) =>
      all(page, "figure").flatMap((figure) =>
        all(figure, ".name").map((row) => row.textContent)
          .filter((name, i, names) => names.indexOf(name) < i)),
    damage: (page) => all(page, ".name").forEach((row) => (row.textContent = "TACG…")),
  },
  "mark off its axes": {
    faults: (page) =>
      all(page, ".x-axis").flatMap((axis) => {
        const lines = all(axis, "line").map((line) => line.getBoundingClientRect());
        const [left, top] = ["left", "top"].map((side) => Math.min(...lines.map((box) => box[side])) - 5);
        const [right, bottom] = ["right", "bottom"].map((side) => Math.max(...lines.map((box) => box[side])) + 5);
        return all(axis.parentElement, ".marks > *")
          .filter((mark) => {
            const box = mark.getBoundingClientRect();
            return box.left < left || box.right > right || box.top < top || box.bottom > bottom;
          })
          .map((mark) => mark.outerHTML);
      }),
    damage: (page) => page.querySelector(".marks circle").setAttribute("cx", "-100"),
  },
  "number that is not finite": {
    faults: (page) =>
      all(page, "svg, svg *")
        .filter((one) => [...one.attributes].some(({ name, value }) => name !== "aria-label" && /nan|inf/.test(value)))
        .map((one) => one.outerHTML.slice(0, 60)),
    damage: (page) => page.querySelector(".marks circle").setAttribute("cx", "nan"),
  },
  "sideways overflow": {
    // On a phone a wide table may scroll in its own box. On a desktop, as on paper, nothing may.
    faults: (page) =>
      [page.documentElement, ...(page.defaultView.innerWidth > 600 ? all(page, ".scroll") : [])]
        .filter((box) => box.scrollWidth > box.clientWidth + 1)
        .map((box) => box.innerText.slice(0, 40)),
    damage: (page) => (page.body.style.whiteSpace = "nowrap"),
  },
  "text became markup": {
    faults: (page) => [
      ...all(page, "*")
        .filter((one) => !knownElements.has(one.localName) || one.getAttributeNames().some((name) => /^on/.test(name)))
        .map((one) => one.outerHTML.slice(0, 60)),
      ...(page.body.innerText.includes(hostileText) ? [] : [`${hostileText} is not shown`]),
    ],
    damage: (page) => page.body.insertAdjacentHTML("beforeend", hostileText),
  },
  "outside resource": {
    faults: (page) =>
      all(page, "[src], [href], [style], style")
        .filter((one) => one.matches("[src], [href]") ||
          /url\(|@import/.test(one.getAttribute("style") ?? one.textContent))
        .map((one) => one.outerHTML.slice(0, 60)),
    damage: (page) => (page.body.style.background = "url(absent.png)"),
  },
  "directory shown": {
    faults: (page) => page.documentElement.outerHTML.match(/private directory\S*/g) ?? [],
    damage: (page) => page.body.append("private directory/table.tsv"),
  },
  "citation without a reference": {
    faults(page) {
      const references = all(page, ".references p").map((entry) => entry.textContent);
      return [...page.body.innerText.matchAll(/\(([A-Z][\w-]+)[^()]* (\d{4})\)/g)]
        .filter(([, name, year]) => !references.some((entry) => entry.startsWith(name) && entry.includes(`(${year})`)))
        .map(([citation]) => citation);
    },
    damage: (page) => page.querySelector(".references p").remove(),
  },
};

/** With every folded part open. */
function load(address, width) {
  return new Promise((resolve) => {
    const frame = Object.assign(document.createElement("iframe"), { src: address, width, height: 800 });
    frame.onload = () => {
      for (const part of frame.contentDocument?.querySelectorAll("details") ?? []) part.open = true;
      resolve(frame.contentDocument);
    };
    document.body.append(frame);
  });
}

/** The SVG file of each figure of the page must parse as XML, and have the page's text. */
async function findFileFaults(address) {
  const page = await load(address, 1000);
  const counts = {};
  const faults = [];
  for (const figure of all(page, "figure")) {
    const stem = figure.dataset.file;
    counts[stem] = (counts[stem] ?? 0) + 1;
    const path = address.replace(/[^/]*$/, stem + (counts[stem] > 1 ? `-${counts[stem]}` : "") + ".svg");
    const root = (await load(path, 1000))?.documentElement;
    if (root?.namespaceURI !== "http://www.w3.org/2000/svg" || root.textContent !== figure.querySelector("svg").textContent)
      faults.push(`${path} is not the page's figure`);
  }
  return faults;
}

async function faultsOf(addresses) {
  const lines = [];
  for (const address of addresses) {
    lines.push(...(await findFileFaults(address)));
    for (const width of [340, 700, 1000]) {
      const page = await load(address, width);
      if (labelsIn(page).flat().length < 10) lines.push(`${address} has no plot`);
      for (const [name, { faults }] of Object.entries(checks))
        lines.push(...faults(page).map((fault) => `${address} at ${width}: ${name}: ${fault}`));
    }
  }
  for (const [name, { faults, damage }] of Object.entries(checks)) {
    const page = await load(addresses[0], 1000);
    damage(page);
    if (faults(page).length === 0) lines.push(`the check "${name}" misses a planted fault`);
  }
  return lines;
}

faultsOf(new URLSearchParams(location.search).getAll("page"))
  .catch((error) => [error.stack])
  .then((lines) => document.body.replaceChildren(`\n${lines.join("\n") || "No faults"}\n`));
