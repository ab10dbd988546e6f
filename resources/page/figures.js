// The release's data, as plugin/packaging/explorer.py writes it, and the words for its figures.
// A layer has a `whole` sheet with a row for each place, a `split` one by time or by category, or both.
"use strict";

const Figures = {
  WHOLE: -1,

  // Gives a sheet the places that it shares with `like`, and the rows of each place.
  prepare(sheet, like) {
    for (const key of ["names", "notes", "named", "shapes"]) if (!(key in sheet)) sheet[key] = like[key];
    sheet.rowsOf = sheet.names.map(() => []);
    sheet.place.forEach((place, row) => sheet.rowsOf[place].push(row));
  },

  // For each shape its paths, each of them a list of [latitude, longitude].
  paths(shapes) {
    let x = 0, y = 0, step = 0, path = 0;
    const vertex = () => {
      x += shapes.steps[step++];
      y += shapes.steps[step++];
      return [y / 1e5, x / 1e5];
    };
    shapes.decoded ??= shapes.paths.map((length) =>
      Array.from({ length }, () => Array.from({ length: shapes.vertices[path++] }, vertex)));
    return shapes.decoded;
  },

  // `view` has the chosen step, and the chosen option of each facet and each filter.
  passesFilters: (sheet, view, place) =>
    sheet.filters.every((filter) => (view.filters[filter.label] ?? null) === null
      || filter.options[filter.codes[place]] === view.filters[filter.label]),

  passesFacets: (sheet, view, row) => sheet.facets.every((facet, n) => facet.codes[row] === view.facets[n]),

  coversStep(sheet, view, row) {
    const span = sheet.times?.spans[sheet.span[row]];
    return !span || (span[0] <= view.step && view.step < span[1]);
  },

  isShown: (sheet, view, row) => Figures.coversStep(sheet, view, row) && Figures.passesFacets(sheet, view, row),

  shade: (figure, row) => (figure.shades ?? figure.values)[row],

  mayBeZero: (figure, row) => !figure.signed && figure.margins[row] !== null && figure.margins[row] >= figure.values[row],

  // A figure with one row. However the errors of `rows` go together, the sum of their margins holds.
  sum(figure, rows) {
    const total = (numbers) => [rows.reduce((sum, row) => sum + numbers[row], 0)];
    return { ...figure, values: total(figure.values), margins: total(figure.margins) };
  },

  // The same rule as in core/packaging/ranking.py.
  rank(figure, rows, row) {
    const margin = (r) => figure.margins[r] * (figure.values[r] > 0 ? Figures.shade(figure, r) / figure.values[r] : 1);
    const own = Figures.shade(figure, row), ownMargin = margin(row);
    let best = 1, worst = rows.length;
    for (const other of rows) {
      const gap = Figures.shade(figure, other) - own, noise = Math.hypot(margin(other), ownMargin);
      best += figure.margins[other] !== null && gap > noise;
      worst -= -gap > noise;
    }
    return best === worst ? Figures.number(best) : `${Figures.number(best)}–${Figures.number(worst)}`;
  },

  number(value, signed = false) {
    const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
    const text = Math.abs(value).toLocaleString("en", digits);
    return (value < 0 ? "−" : signed && value > 0 ? "+" : "") + text;
  },

  short(figure, row) {
    const value = figure.values[row], margin = figure.margins[row];
    if (value === null) return "withheld";
    const after = margin === null ? " (no margin)" : margin ? ` ± ${Figures.number(margin)}` : "";
    return Figures.number(value, figure.signed) + after;
  },

  marginInWords(figure, row) {
    const value = figure.values[row], margin = figure.margins[row];
    if (margin === null) return "This is an estimate with no margin, so it may be far from the truth.";
    if (!margin) return "";
    const low = figure.signed ? value - margin : Math.max(value - margin, 0);
    const [from, to] = [low, value + margin].map((end) => Figures.number(end, figure.signed));
    return `The true figure is very likely between ${from} and ${to}. Such a range holds about 95 times in 100.`;
  },

  // Without case or accents.
  folded: (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase(),

  capital: (text) => text.charAt(0).toUpperCase() + text.slice(1),
};

// Children that are text stay text: nothing on the page is parsed as HTML.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child));
  return made;
}
