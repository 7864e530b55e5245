// The drawing, with its legend and its controls.
import { addressOf, addressWith, selecting, view } from "./address.js";
import { MapCanvas } from "./canvas.js";
import { byID, element, percent } from "./dom.js";
import { Scene } from "./scene.js";
import { legend } from "./strokes.js";

class Stage {
  map = new MapCanvas(Object.assign(document.createElement("canvas"), { id: "map" }));
  legend = Object.assign(element("div"), { id: "legend" });
  tip = Object.assign(element("div"), { id: "tip", hidden: true });
  /** @type {Scene | undefined} */
  scene;

  constructor() {
    const { map, tip } = this;
    map.canvas.ariaLabel = "The fabric's switches and segments. The side panel lists the same.";
    const fit = Object.assign(element("button", "Fit"), { id: "fit", onclick: () => map.moveTo(d3.zoomIdentity) });
    byID("stage", HTMLElement).prepend(map.canvas, this.legend, fit, tip);
    map.canvas.onclick = (event) => {
      const target = map.targetAt([event.offsetX, event.offsetY]);
      location.assign(target && this.scene ? addressOf(this.scene.busierWay(target)) : selecting({}));
    };
    map.canvas.onmouseleave = () => Object.assign(tip, { hidden: true });
    map.canvas.onmousemove = (event) => {
      const target = map.targetAt([event.offsetX, event.offsetY]);
      tip.hidden = !target;
      map.canvas.style.cursor = target ? "pointer" : "grab";
      if (!target || !this.scene) return;
      const { near, far } = this.scene.busierWay(target);
      tip.textContent = far ? `${near.name} → ${far.name}  ${percent(this.scene.loads.get(near.guid + far.guid))}` : near.name;
      Object.assign(tip.style, {
        left: `${Math.min(event.offsetX + 14, map.canvas.clientWidth - tip.clientWidth)}px`,
        top: `${event.offsetY + 14}px`,
      });
    };
    const [k = 1, x = 0, y = 0] = view().get("zoom")?.split("_").map(Number).filter(Number.isFinite) ?? [];
    map.moveTo(d3.zoomIdentity.translate(x, y).scale(k));
    map.zoom.on("end", ({ transform: t }) => {
      const zoom = t.k === 1 && t.x === 0 && t.y === 0 ? "" : [t.k.toFixed(2), t.x.toFixed(0), t.y.toFixed(0)].join("_");
      history.replaceState(null, "", addressWith({ zoom }));
    });
  }

  /** @param {Sight} sight */
  show({ layout, usage, colour, health, lit }) {
    const scene = Object.assign(new Scene(layout, usage), { health });
    this.scene = scene;
    this.legend.replaceChildren(...legend(colour === "health"));
    Object.assign(this.map, { layout, lit: scene.touchedBy(lit) }, colour === "health" ? scene.healthStrokes() : scene.utilizationStrokes());
    this.map.draw();
  }

  clear() {
    this.show({ layout: { snapshot: 0, tiered: false, switches: [], segments: [] }, usage: [], colour: "", health: undefined, lit: [], marked: [] });
  }
}

export const stage = new Stage();
