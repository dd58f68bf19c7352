// Zooming and panning the timeline with a mouse, a touchpad or a finger.
import { el, hideTooltip } from "./dom.js";
import { pan, view, zoom, zoomBy, zoomOut } from "./view.js";

const SHORTEST_DRAG_PX = 5;

export function timeAt(element, clientX) {
  const { left, width } = element.getBoundingClientRect();
  return view.from + Math.min(Math.max((clientX - left) / width, 0), 1) * (view.to - view.from);
}

function zoomOnDrag(tracks) {
  const brush = el("div.brush", { hidden: true });
  let anchorX;
  const end = () => { [anchorX, brush.hidden] = [undefined, true]; };
  tracks.append(brush);
  tracks.onpointerdown = (event) => { anchorX = event.button === 0 ? event.clientX : undefined; };
  tracks.onpointermove = (event) => {
    if (event.buttons === 1 && Math.abs(event.clientX - anchorX) >= SHORTEST_DRAG_PX) {
      const { left, right } = tracks.getBoundingClientRect();
      const x = Math.min(Math.max(event.clientX, left), right);
      tracks.setPointerCapture(event.pointerId);
      hideTooltip();
      brush.hidden = false;
      Object.assign(brush.style, { left: `${Math.min(x, anchorX) - left}px`, width: `${Math.abs(x - anchorX)}px` });
    }
  };
  tracks.onpointerup = (event) => {
    if (!brush.hidden) {
      const times = [anchorX, event.clientX].map((x) => timeAt(tracks, x));
      zoom(Math.min(...times), Math.max(...times));
    }
    end();
  };
  tracks.onpointercancel = end;
}

// The wheel alone still scrolls the page. A pinch on a touchpad comes as the wheel with Ctrl.
function zoomOnWheel(tracks) {
  tracks.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey) {
      zoomBy(Math.exp(Math.min(Math.max(event.deltaY, -40), 40) / 100), timeAt(tracks, event.clientX));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      pan((event.deltaX || event.deltaY) / tracks.clientWidth);
    } else {
      return;
    }
    event.preventDefault();
    hideTooltip();
  }, { passive: false });
}

export function addGestures(tracks) {
  zoomOnDrag(tracks);
  zoomOnWheel(tracks);
  tracks.ondblclick = zoomOut;
}
