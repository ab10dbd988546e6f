// Draws one sheet at a time with Leaflet, over the context.
"use strict";

class ReleaseMap {
  static MOST_NAMES = 40;

  constructor(container, onPick) {
    this.map = L.map(container, { preferCanvas: true, zoomSnap: 0.5, maxZoom: 19, attributionControl: false });
    this.onPick = onPick;
    this.marks = new Map(); // by the shapes of a sheet, then by place
    this.drawn = new Set();
    this.named = [];
    for (const [name, zIndex] of [["context", 380], ["chosen", 410]]) {
      Object.assign(this.map.createPane(name).style, { zIndex, pointerEvents: "none" });
    }
    this.renderer = L.canvas({ tolerance: L.Browser.mobile ? 10 : 4 });
    this.map.attributionControl = L.control.attribution({ prefix: "Leaflet" }).addTo(this.map);
    L.control.scale({ imperial: false }).addTo(this.map);
    this.labels = L.layerGroup().addTo(this.map);
    this.map.on("moveend", () => this.writeNames());
    this.map.on("zoomend", () => this.drawn.forEach((mark) => mark.setRadius?.(this.radius(mark.size))));
  }

  start(paths) {
    this.fit(paths);
    this.firstZoom = this.map.getZoom();
    const style = { pane: "context", interactive: false, color: "#b4b9bf", weight: 1, fill: false, radius: 2 };
    style.renderer = L.canvas({ pane: "context" });
    this.context = L.layerGroup(release.context.flatMap(({ dimension, shapes }) => {
      const all = Figures.paths(shapes).flat();
      return dimension ? [L.polyline(all, style)] : all.map(([point]) => L.circleMarker(point, style));
    })).addTo(this.map);
  }

  fit(paths, maxZoom = 16) {
    const points = paths.flat();
    if (points.length) this.map.fitBounds(L.latLngBounds(points), { maxZoom, padding: [16, 16], animate: false });
  }

  // The tiles are the only thing that the page ever asks another server for.
  showBaseMap(on) {
    const attribution = element("span", {}, release.baseMap.credit).outerHTML;
    this.tiles ??= L.tileLayer(release.baseMap.address, { attribution, maxZoom: 19, opacity: 0.6 });
    this.map.removeLayer(on ? this.context : this.tiles).addLayer(on ? this.tiles : this.context);
  }

  radius(size) {
    return size * this.crowding * Math.min(1.25 ** Math.max(this.map.getZoom() - this.firstZoom, 0), 1.4 / this.crowding);
  }

  // `looks` are {place, colour, weight}, from the bottom up. A place with no colour is withheld.
  draw(sheet, looks) {
    if (!this.marks.has(sheet.shapes)) this.marks.set(sheet.shapes, new Map());
    const marks = this.marks.get(sheet.shapes), paths = Figures.paths(sheet.shapes), drawn = new Set();
    this.crowding = Math.max(0.35, Math.min(1, Math.sqrt(1.2 * this.map.getSize().x / paths.length)));
    for (const { place, colour, weight } of looks) {
      if (!paths[place].length) continue;
      if (!marks.has(place)) marks.set(place, this.mark(sheet, place, paths[place]));
      const mark = marks.get(place);
      mark.size = colour ? 3 + 7 * weight : 2.2;
      mark.setStyle([
        { radius: this.radius(mark.size), color: colour ? "#fff" : "#8c8c8c", weight: 0.7, fillOpacity: colour ? 1 : 0 },
        { color: colour ?? "#a8a8a8", weight: colour ? 1.3 + 4.5 * weight : 1 },
        { color: colour ? "#fff" : "#8c8c8c", weight: 0.7, fillOpacity: colour ? 0.7 : 0 },
      ][sheet.dimension]).setStyle({ fillColor: colour });
      drawn.add(this.drawn.has(mark) ? mark.bringToFront() : mark.addTo(this.map));
    }
    for (const mark of this.drawn) if (!drawn.has(mark)) mark.remove();
    this.drawn = drawn;
    const labelled = sheet.named ? looks.filter(({ place }) => !sheet.names[place].includes("→")).reverse() : [];
    this.named = labelled.map(({ place }) => ({ name: sheet.names[place], paths: paths[place], area: sheet.dimension === 2 }));
    this.writeNames();
  }

  mark(sheet, place, paths) {
    return ReleaseMap.shape(sheet.dimension, paths, { renderer: this.renderer }).on("click", () => this.onPick(place));
  }

  static shape(dimension, paths, style) {
    return dimension ? (dimension === 1 ? L.polyline : L.polygon)(paths, style) : L.circleMarker(paths[0][0], style);
  }

  // With no paths, nothing is marked.
  highlight(dimension, paths) {
    this.chosen?.remove();
    this.outline ??= L.svg({ pane: "chosen" });
    const weight = dimension === 1 ? 14 : 4, opacity = dimension === 1 ? 0.4 : 1;
    const style = { renderer: this.outline, interactive: false, color: "#00b894", fill: false, radius: 17, weight, opacity };
    this.chosen = paths?.length ? ReleaseMap.shape(dimension, paths, style).addTo(this.map) : null;
  }

  // The highest places in view come first, and then the context. A name that would cover another is left out.
  writeNames() {
    this.labels.clearLayers();
    const bounds = this.map.getBounds(), taken = [], close = this.map.getZoom() >= 14.5;
    const write = ({ name, paths, area }, className) => {
      const seen = paths.flat().filter((point) => bounds.contains(point));
      if (!name || !seen.length) return;
      const at = area ? L.latLngBounds(seen).getCenter() : seen[seen.length >> 1];
      const text = name.length > 34 ? `${name.slice(0, 33)}…` : name;
      const corner = this.map.latLngToContainerPoint(at).add([-3.7 * text.length, 8]);
      const box = L.bounds(corner.subtract([6, 6]), corner.add([7.4 * text.length + 6, 22]));
      if (taken.some((other) => other.intersects(box))) return;
      taken.push(box);
      const icon = L.divIcon({ html: element("span", { ariaHidden: "true" }, text), className, iconSize: [0, 0] });
      L.marker(at, { icon, interactive: false, keyboard: false }).addTo(this.labels);
    };
    for (const place of this.named) if (taken.length < (close ? 20 : 6)) write(place, "name");
    for (const { dimension, names, shapes } of release.context) {
      if (dimension === 1 && !close) continue;
      Figures.paths(shapes).forEach((paths, n) => {
        if (taken.length < ReleaseMap.MOST_NAMES) write({ name: names[n], paths, area: dimension === 2 }, "name around");
      });
    }
  }
}
