// The controls, the search, the chosen place and the table. They all follow one `view`.
"use strict";

(() => {
  const { WHOLE, number, capital } = Figures;
  const ROWS = 15, MOST_FOUND = 12, MOST_TIMES = 400;
  const byId = (id) => document.getElementById(id);
  const button = (text, onclick, ...more) => element("button", { type: "button", onclick }, text, ...more);
  const hasShapes = (sheet) => sheet.dimension >= 0;
  const mainSheet = (layer) => layer.whole ?? layer.split;

  // `chosen` is a place, with its layer and its sheet. It need not be on the map that is shown.
  const view = { layer: null, isSplit: false, figure: "", step: 0, facets: [], filters: {}, rows: ROWS, chosen: null };
  const currentSheet = () => (view.isSplit ? view.layer.split : view.layer.whole);
  const figureOf = (sheet) => sheet.figures.find(({ title }) => title === view.figure) ?? sheet.figures[0];
  let map;

  function openLayer(layer) {
    if (layer === view.layer) return;
    const { whole, split } = layer;
    Object.assign(view, { layer, isSplit: !whole, step: split?.times?.busiest ?? 0, rows: ROWS });
    view.facets = split?.facets.map(({ largest }) => largest) ?? [];
  }

  // From the highest down, and then those that may be noise alone.
  function shownRows(sheet, figure) {
    const size = (row) => Math.abs(Figures.shade(figure, row) ?? 0);
    const isLate = (row) => Figures.shade(figure, row) === null || Figures.mayBeZero(figure, row);
    return [...sheet.place.keys()]
      .filter((row) => Figures.isShown(sheet, view, row) && Figures.passesFilters(sheet, view, sheet.place[row]))
      .sort((a, b) => isLate(a) - isLate(b) || size(b) - size(a));
  }

  function update() {
    const sheet = currentSheet(), figure = figureOf(sheet), rows = shownRows(sheet, figure);
    showControls(sheet);
    byId("view").hidden = !(map && hasShapes(sheet));
    if (map && hasShapes(sheet)) showMap(sheet, figure, rows);
    showRanking(sheet, figure, rows);
    showDetails();
  }

  function showControls(sheet) {
    const { whole, split } = view.layer, focused = document.activeElement?.id, controls = [];
    const add = (label, options, selectedIndex, choose) => {
      const onchange = (event) => { choose(event.target.selectedIndex); update(); };
      const select = element("select", { id: `choose-${label}`, onchange }, ...options.map((text) => new Option(text)));
      select.selectedIndex = selectedIndex;
      if (options.length > 1) controls.push(element("label", {}, label, select));
    };
    add("Layer", release.layers.map(({ title }) => title), release.layers.indexOf(view.layer), (n) => {
      openLayer(release.layers[n]);
      view.chosen = null;
    });
    const titles = sheet.figures.map(({ title }) => title);
    add("Figure", titles, titles.indexOf(figureOf(sheet).title), (n) => { view.figure = titles[n]; });
    split?.facets.forEach(({ label, options }, facet) => {
      const all = whole ? ["All"] : [];
      add(label, [...all, ...options], view.isSplit ? view.facets[facet] + all.length : 0, (n) => {
        view.isSplit = n >= all.length;
        if (view.isSplit) view.facets[facet] = n - all.length;
      });
    });
    for (const { label, options } of sheet.filters) {
      if (!options.includes(view.filters[label])) view.filters[label] = null;
      add(label, ["All", ...options], options.indexOf(view.filters[label]) + 1, (n) => {
        view.filters[label] = options[n - 1] ?? null;
        view.chosen = null;
        if (label === "Route") fitFiltered(sheet);
      });
    }
    byId("controls").replaceChildren(...controls);
    if (focused?.startsWith("choose-")) byId(focused)?.focus({ preventScroll: true });

    byId("time").hidden = !split?.times;
    if (split?.times) {
      const slider = Object.assign(byId("slider"), { min: whole ? WHOLE : 0, max: split.times.steps.length - 1 });
      slider.value = view.isSplit ? view.step : WHOLE;
      byId("time-label").textContent = view.isSplit ? split.times.steps[view.step] : figureOf(sheet).period ?? "the whole period";
      slider.setAttribute("aria-valuetext", byId("time-label").textContent);
    }
  }

  function fitFiltered(sheet) {
    if (!map || !hasShapes(sheet)) return;
    map.fit(Figures.paths(sheet.shapes).filter((_, place) => Figures.passesFilters(sheet, view, place)).flat());
  }

  const MAY_BE_ZERO = { label: "may be zero (within its margin)", colour: "#8c8c8c", weight: 0 };

  // The entries of the legend, from the lowest up, and the function that finds a row's.
  function classesOf(figure) {
    if (figure.verdicts) {
      const classes = Object.entries(release.verdicts).map(([label, colour]) => ({ label, colour, weight: 0.35 }));
      return [classes, (row) => classes.find(({ label }) => label === figure.verdicts[row])];
    }
    const { edges, colours } = figure;
    const classes = [0, ...edges].map((low, n) => {
      const share = edges.length ? n / edges.length : 0.25;
      const high = n < edges.length && number(edges[n]);
      const range = !edges.length ? "" : !n ? `under ${high}` : high ? `${number(low)} to ${high}` : `${number(low)} or more`;
      return { label: `${range} ${figure.shadeUnit}`, colour: colours[Math.round(share * (colours.length - 1))], weight: share ** 1.5 };
    });
    return [classes, (row) => {
      const shade = Figures.shade(figure, row);
      if (shade !== null && figure.margins[row] && Figures.mayBeZero(figure, row)) return MAY_BE_ZERO;
      return shade === null ? null : classes[edges.filter((edge) => shade >= edge).length];
    }];
  }

  function showMap(sheet, figure, rows) {
    const [classes, classOf] = classesOf(figure), listed = new Set(rows.map((row) => sheet.place[row]));
    const absent = sheet.withholds ? [...sheet.names.keys()] : [];
    const looks = [
      ...absent.filter((place) => !listed.has(place) && Figures.passesFilters(sheet, view, place)).map((place) => ({ place })),
      ...rows.map((row) => ({ place: sheet.place[row], ...classOf(row) })).reverse(),
    ];
    map.draw(sheet, looks);
    const doubtful = looks.some(({ label }) => label === MAY_BE_ZERO.label) ? MAY_BE_ZERO : [];
    const entries = [...classes].reverse().concat(doubtful, looks.some(({ colour }) => !colour) ? { label: "withheld" } : []);
    byId("legend").replaceChildren(...entries.map(({ label, colour }) => {
      const swatch = element("i", { className: colour ? "" : "hollow" });
      swatch.style.background = colour ?? "";
      return element("li", {}, swatch, capital(label.trim()));
    }));
  }

  function tableRow(tag, cells) {
    return element("tr", {}, ...cells.filter((cell) => cell !== false).map((cell) => element(tag, {}, cell)));
  }

  function showRanking(sheet, figure, rows) {
    const listed = rows.filter((row) => Figures.shade(figure, row) !== null);
    const filters = sheet.filters.filter(({ label }) => view.filters[label] === null);
    const isRanked = !figure.signed, hasRate = Boolean(figure.shades), hasVerdict = Boolean(figure.verdicts);
    const hasTime = Boolean(sheet.times) && new Set(listed.map((row) => sheet.span[row])).size > 1;
    const head = [isRanked && "Rank", "Place", ...filters.map(({ label }) => label), hasTime && "Time",
      capital(figure.unit), hasRate && capital(figure.shadeUnit), hasVerdict && "Verdict"];
    byId("ranking").replaceChildren(tableRow("th", head), ...listed.slice(0, view.rows).map((row) => {
      const place = sheet.place[row];
      return tableRow("td", [
        isRanked && (figure.margins[row] === null ? "–" : Figures.rank(figure, listed, row)),
        button(sheet.names[place], () => goTo(view.layer, sheet, place)),
        ...filters.map(({ options, codes }) => options[codes[place]]),
        hasTime && sheet.times.spans[sheet.span[row]][2],
        Figures.short(figure, row),
        hasRate && number(Figures.shade(figure, row)),
        hasVerdict && figure.verdicts[row],
      ]);
    }));
    const chosen = [
      ...sheet.filters.map(({ label }) => view.filters[label] !== null && `${label.toLowerCase()} ${view.filters[label]}`),
      ...sheet.facets.map(({ options }, n) => options[view.facets[n]]),
      sheet.times?.steps[view.step] ?? figure.period,
    ];
    const order = isRanked ? `the highest by ${figure.shadeUnit}` : "the largest, up or down";
    byId("ranking-title").textContent = `${[view.layer.title, ...chosen].filter((part) => part).join(", ")}: ${order}`;
    byId("ranking-about").textContent = !listed.length ? "No figure is published for this choice."
      : isRanked ? release.aboutRanks : figure.text;
    byId("more").hidden = listed.length <= view.rows;
  }

  // The place that stands for the chosen one in `sheet`, or −1.
  function placeIn(sheet) {
    const { layer, sheet: own, place } = view.chosen;
    return sheet === own ? place : own === layer.whole ? layer.splitPlaces[place] : layer.splitPlaces.indexOf(place);
  }

  function showDetails() {
    if (!view.chosen) {
      map?.highlight();
      const sheet = currentSheet(), hint = "Search for a place, or pick one on the map or in the table, to see its figures.";
      return byId("details").replaceChildren(
        element("h3", {}, view.layer.title), element("p", {}, sheet.text),
        element("p", {}, figureOf(sheet).text), element("p", {}, element("b", {}, hint)));
    }
    const { layer } = view.chosen;
    const wanted = layer === view.layer ? currentSheet() : view.chosen.sheet;
    const sheet = placeIn(wanted) < 0 ? view.chosen.sheet : wanted, place = placeIn(sheet);
    const row = sheet.rowsOf[place].find((each) => Figures.isShown(sheet, view, each));
    const about = sheet.filters.map(({ label, options, codes }) => `${label} ${options[codes[place]]}`)
      .filter((text) => text !== sheet.names[place]);
    const facets = sheet.facets.map(({ options }, n) => options[view.facets[n]]), first = figureOf(sheet);
    const when = sheet.times ? sheet.times.spans[sheet.span[row]]?.[2] ?? sheet.times.steps[view.step] : first.period ?? release.period;
    const figures = [first, ...sheet.figures.filter((figure) => figure !== first && (figure.values[row] ?? null) !== null)];
    const calls = callsAt(sheet, place).flatMap((each) => sheet.rowsOf[each]), isShared = calls.length > 1;
    const scope = isShared ? ["All routes"] : about;
    byId("details").replaceChildren(...[
      element("h3", {}, sheet.names[place]),
      element("p", { className: "muted" }, [...scope, sheet.notes[place], ...facets, when].filter((part) => part).join(" · ")),
      ...(isShared ? figures.map((figure) => figureDetails(Figures.sum(figure, calls), 0, figure === first)) : []),
      isShared && element("h4", {}, about.join(", ")),
      ...figures.map((figure) => figureDetails(figure, row, figure === first && !isShared, when)),
      areaLink(layer, (first.values[row] ?? null) === null),
      ...overTime(layer),
      ...(hasShapes(sheet) || !sheet.filters.length ? [] : highestOfRoute()),
      ...sharingTheLine(layer, sheet, place),
    ].filter((part) => part));
    map?.highlight(sheet.dimension, hasShapes(sheet) ? Figures.paths(sheet.shapes)[place] : null);
  }

  // A stop has a place for each route and direction that calls there.
  function callsAt(sheet, place) {
    if (sheet.dimension !== 0 || !sheet.figures.every(({ addsUp }) => addsUp)) return [];
    if (!sheet.calls) {
      const stops = new Map();
      sheet.calls = Figures.paths(sheet.shapes).map((point, each) => {
        const stop = `${point} ${sheet.names[each]} ${sheet.notes[each]}`;
        if (!stops.has(stop)) stops.set(stop, []);
        stops.get(stop).push(each);
        return stops.get(stop);
      });
    }
    return sheet.calls[place];
  }

  // `when` is the time that the panel names. A figure of another time says so.
  function figureDetails(figure, row, isFirst, when) {
    const value = figure.values[row] ?? null, verdict = figure.verdicts?.[row];
    const own = figure.period ?? (figure.signed && !view.isSplit && figureOf(currentSheet()).period ? release.period : when);
    if (!isFirst) return element("p", {}, `${figure.title}${own === when ? "" : `, ${own}`}: `, element("b", {}, Figures.short(figure, row)),
      figure.unit.toLowerCase() !== figure.title.toLowerCase() && ` ${figure.unit}`, verdict && ` (${verdict})`);
    if (value === null) return element("p", {}, `${figure.title}: `, element("b", { className: "big" }, capital(verdict ?? "withheld")),
      !verdict && "The figure is too small or too uncertain to publish. That does not mean zero.");
    const text = `${figure.margins[row] === 0 ? "" : "about "}${number(value, figure.signed)} ${figure.unit}`;
    return element("p", {}, figure.unit.toLowerCase() !== figure.title.toLowerCase() && `${figure.title}: `,
      element("b", { className: "big" }, capital(verdict ? `${verdict}: ${text}` : text)), Figures.marginInWords(figure, row),
      figure.signed && verdict === "no clear change" && Math.abs(value) > figure.margins[row]
        && " Among so many places, some get such a range by chance, so this one is not marked.");
  }

  // The layer of areas, its sheet, and the area of the chosen place.
  function areaOf(layer) {
    const place = layer.areas?.places[placeIn(mainSheet(layer))] ?? -1, areas = release.layers[layer.areas?.layer];
    return place < 0 ? null : { areas, sheet: mainSheet(areas), place };
  }

  function areaLink(layer, isWithheld) {
    const { areas, sheet, place } = areaOf(layer) ?? {};
    if (!areas || (!isWithheld && sheet.names[place] === view.chosen.sheet.names[view.chosen.place])) return null;
    const figure = figureOf(sheet), row = sheet === areas.whole ? sheet.rowsOf[place][0] : undefined;
    return element("p", {}, isWithheld ? "It is counted in the area " : "It is in the area ",
      button(sheet.names[place], () => goTo(areas, sheet, place)),
      row !== undefined && `: ${Figures.short(figure, row)} ${figure.unit}${view.isSplit ? " in all, over the whole period" : ""}`);
  }

  // The top of the table, which lists the route's links.
  function highestOfRoute() {
    const sheet = currentSheet(), figure = figureOf(sheet);
    const rows = shownRows(sheet, figure).filter((row) => Figures.shade(figure, row) !== null);
    const items = rows.filter((row) => figure.margins[row] !== null).slice(0, 3).map((row) => element("li", {},
      button(sheet.names[sheet.place[row]], () => goTo(view.layer, sheet, sheet.place[row])),
      element("b", {}, Figures.short(figure, row)), ` (rank ${Figures.rank(figure, rows, row)})`));
    return items.length ? [element("h4", {}, `Highest by ${figure.shadeUnit}`), element("ul", { className: "highest" }, ...items)] : [];
  }

  // The times of the chosen place or, if it has none of its own, those of its area.
  function overTime(layer) {
    const own = layer.split && layer === view.layer ? placeIn(layer.split) : -1, { areas, place } = areaOf(layer) ?? {};
    const rows = layer.split?.rowsOf[own] ?? [], area = areas?.whole ? areas.splitPlaces?.[place] : place;
    if (rows.length < 2 && areas?.split?.times && !areas.split.facets.length && area >= 0) return timesOf(areas.split, area, "area");
    return own < 0 ? [] : timesOf(layer.split, own, "stretch");
  }

  // A row and a bar for each time. `noun` says what the place is, if it is not the chosen one.
  function timesOf(sheet, place, noun) {
    const figure = figureOf(sheet);
    let rows = sheet.rowsOf[place].filter((row) => figure.values[row] !== null);
    if (sheet.times) rows = rows.filter((row) => Figures.passesFacets(sheet, view, row));
    if (sheet.times) rows.sort((a, b) => sheet.span[a] - sheet.span[b]);
    const now = Math.max(rows.findIndex((row) => Figures.isShown(sheet, view, row)), 0), all = rows.length;
    rows = rows.slice(Math.max(now - MOST_TIMES / 2, 0)).slice(0, MOST_TIMES);
    const most = Math.max(...rows.map((row) => Math.abs(Figures.shade(figure, row))));
    const facets = sheet.times ? sheet.facets.map(({ options }, n) => `, ${options[view.facets[n]]}`).join("") : "";
    const lines = rows.map((row) => {
      const bar = element("i", { className: "bar" });
      bar.style.width = `${100 * Math.abs(Figures.shade(figure, row)) / (most || 1)}%`;
      const label = sheet.times?.spans[sheet.span[row]][2] ?? sheet.facets.map(({ options, codes }) => options[codes[row]]).join(", ");
      const line = tableRow("td", [label, element("span", {}, Figures.short(figure, row), bar)]);
      return Object.assign(line, { className: sheet === currentSheet() && Figures.isShown(sheet, view, row) ? "now" : "" });
    });
    const isOther = sheet.names[place] !== view.chosen.sheet.names[view.chosen.place];
    const notes = [
      isOther && `These are for the ${noun} ${sheet.names[place]}.`,
      figure.shades && rows.length && `The bars show ${figure.shadeUnit}.`,
      rows.length < all ? "Move the slider for other times." : "A time that is not listed is withheld.",
    ];
    return [
      element("h4", {}, `${figure.title} by ${sheet.times ? "time" : "category"}${facets}`),
      element("p", { className: "muted" }, notes.filter((note) => note).join(" ")), element("table", {}, ...lines),
    ];
  }

  // Routes and directions lie on top of each other, so a click finds only one of them.
  function sharingTheLine(layer, sheet, place) {
    if (!hasShapes(sheet) || !sheet.filters.length) return [];
    sheet.ends ??= Figures.paths(sheet.shapes).map((paths) => [paths[0]?.[0], paths.at(-1)?.at(-1)].map(String).sort().join());
    const others = [...sheet.ends.keys()].filter((other) => other !== place && sheet.ends[other] === sheet.ends[place]);
    const label = (other) => sheet.filters.map((filter) => `${filter.label} ${filter.options[filter.codes[other]]}`).join(", ");
    const figure = figureOf(sheet), rowOf = (other) => sheet.rowsOf[other].find((row) => Figures.isShown(sheet, view, row));
    others.sort((a, b) => (figure.values[rowOf(b)] ?? 0) - (figure.values[rowOf(a)] ?? 0));
    const links = others.map((other) => element("li", {}, button(label(other), () => goTo(layer, sheet, other)),
      rowOf(other) !== undefined && `: ${Figures.short(figure, rowOf(other))}`));
    return others.length ? [element("h4", {}, "Also here"), element("ul", {}, ...links)] : [];
  }

  // A route has no shape of its own, so it leads to its links on the first map.
  function goTo(layer, sheet, place) {
    const valueOf = ({ options, codes }) => options[codes[place]];
    const isRoute = !hasShapes(sheet) && sheet.filters.length > 0;
    openLayer(isRoute ? release.layers[0] : layer);
    if (isRoute) view.filters = Object.fromEntries(sheet.filters.map((filter) => [filter.label, valueOf(filter)]));
    else if (!Figures.passesFilters(sheet, view, place)) view.filters = {};
    view.chosen = { layer, sheet, place };
    const rows = sheet.rowsOf[place];
    if (sheet === layer.split && !sheet.withholds && rows.length && !rows.some((row) => Figures.isShown(sheet, view, row))) {
      view.step = sheet.times?.spans[sheet.span[rows[0]]][0] ?? 0;
      view.facets = sheet.facets.map(({ codes }) => codes[rows[0]]);
    }
    update();
    if (isRoute) fitFiltered(currentSheet());
    else if (hasShapes(sheet)) map?.fit(Figures.paths(sheet.shapes)[place]);
    byId("details").focus({ preventScroll: true });
    byId("details").scrollIntoView({ block: "nearest" });
  }

  function searchable() {
    const places = release.layers.flatMap((layer) => {
      const sheet = mainSheet(layer);
      return sheet.names.map((name, place) => {
        const calls = callsAt(sheet, place);
        if (calls.length && calls[0] !== place) return {};
        const filters = calls.length > 1 ? ["All routes"]
          : sheet.filters.map(({ label, options, codes }) => `${label} ${options[codes[place]]}`);
        const note = [layer.title, ...filters.filter((text) => text !== name), sheet.notes[place]].filter((part) => part).join(" · ");
        // A stop is a likelier answer than the links or flows that are named after it.
        return { name, note, late: Number(name.includes("→")), go: () => goTo(layer, sheet, place) };
      });
    });
    const around = (map ? release.context : []).flatMap(({ dimension, names, shapes }) => names.map((name, n) => ({
      name, note: "On the map", late: 0.5,
      go() {
        view.chosen = null;
        update();
        map.fit(Figures.paths(shapes)[n]);
        map.highlight(dimension, Figures.paths(shapes)[n]);
      },
    })));
    return [...places, ...around].filter(({ name }) => name)
      .map((item) => Object.assign(item, { own: Figures.folded(item.name), all: Figures.folded(`${item.name} ${item.note}`) }));
  }

  let items;
  function search() {
    const query = Figures.folded(byId("search").value).trim(), words = query.split(/\s+/);
    items ??= searchable();
    const found = query ? items.filter(({ all }) => words.every((word) => all.includes(word))) : [];
    for (const item of found) {
      const { own, late } = item, isWord = ` ${item.all} `.includes(` ${query} `);
      item.order = late + (own === query || own === `route ${query}` ? -9 : own.includes(query) ? 0 : 2) + !isWord;
    }
    found.sort((a, b) => a.order - b.order);
    const count = found.length > MOST_FOUND ? `The first ${MOST_FOUND} of ${number(found.length)}. Type more to narrow them.`
      : found.length ? "" : "Nothing has that name.";
    byId("found-count").textContent = query ? `${number(found.length)} found` : "";
    byId("found").replaceChildren(...found.slice(0, MOST_FOUND).map(({ name, note, go }) => element("li", {},
      button(name, () => { byId("found").replaceChildren(); go(); }, element("small", {}, note)))),
    ...(query && count ? [element("li", { className: "muted" }, count)] : []));
  }

  function moveInSearch(event) {
    const stops = [byId("search"), ...byId("found").querySelectorAll("button")], at = stops.indexOf(event.target);
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Escape: 0 }[event.key];
    if (event.key === "Enter" && !at) stops[1]?.click();
    else if (next !== undefined) stops[next]?.focus();
    else return;
    if (event.key === "Escape") byId("found").replaceChildren();
    event.preventDefault();
  }

  function startMap() {
    map = new ReleaseMap(byId("canvas"), (place) => {
      view.chosen = { layer: view.layer, sheet: currentSheet(), place };
      showDetails();
      byId("details").firstChild.scrollIntoView({ block: "nearest" });
    });
    map.start(release.layers.map(mainSheet).filter(hasShapes).flatMap(({ shapes }) => Figures.paths(shapes).flat()));
    if (!release.baseMap) return;
    const base = Object.assign(byId("base"), { hidden: false });
    const host = new URL(release.baseMap.address).host;
    base.lastChild.textContent = `Show a street map. It comes from ${host}, which then sees your address and where you look.`;
    base.firstChild.onchange = (event) => map.showBaseMap(event.target.checked);
  }

  for (const { whole, split } of release.layers) {
    if (whole) Figures.prepare(whole);
    if (split) Figures.prepare(split, whole);
  }
  byId("explorer").hidden = false;
  openLayer(release.layers[0]);
  if (hasShapes(currentSheet())) startMap();
  byId("slider").oninput = (event) => {
    const step = Number(event.target.value);
    Object.assign(view, step === WHOLE ? { isSplit: false } : { isSplit: true, step });
    update();
  };
  byId("more").onclick = () => { view.rows *= 4; update(); };
  byId("search").oninput = search;
  byId("search").parentNode.onkeydown = moveInSearch;
  update();
  if (map) document.body.classList.add("explorable");
})();
