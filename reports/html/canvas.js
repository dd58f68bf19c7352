// What the charts share: a sharp, cleared canvas, and the theme's colours.

const colours = new Map();

// A custom property holds both themes' values, and only a real property picks one.
export function colourOf(name) {
  if (!colours.has(name)) {
    const { style } = document.head;
    style.color = `var(--${name})`;
    colours.set(name, getComputedStyle(document.head).color);
  }
  return colours.get(name);
}

export function forgetColours() {
  colours.clear();
}

// Returns a context that draws in CSS pixels.
export function clearCanvas(canvas, width, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

export function drawBox(context, colour, x, y, width, height) {
  context.fillStyle = colourOf(colour);
  context.fillRect(x, y, width, height);
}

export function drawText(context, colour, text, x, y, align = "left") {
  context.fillStyle = colourOf(colour);
  context.textAlign = align;
  context.fillText(text, x, y);
}
