const ROUTE_WORDS = new Map([["class1", "library matching"], ["class2", "candidate ranking"], ["outside", "outside model"]]);
const ORIGIN_WORDS = new Map([
  ["library", "spectral library"],
  ["database", "structure database"],
  ["wide", "wide database only"],
  ["listed", "given list"],
  ["outside", "outside model"],
  ["generated", "proposal"],
]);
const routeInWords = (route) => ROUTE_WORDS.get(route) ?? route;
const originInWords = (origin) => ORIGIN_WORDS.get(origin) ?? origin;
