// Save a drawn chart from the browser, for the app and the report alike: dark on white in any theme.
const PICTURE_FORMATS = ["svg", "png"];

function savePicture(chart, format, name) {
  const { data, layout } = structuredClone({ data: chart.data, layout: chart.layout });
  layout.paper_bgcolor = "#ffffff";
  layout.font = { color: "#16202b", family: "Helvetica, Arial, sans-serif", size: 13 };
  const width = Math.max(720, layout.meta?.minWidth ?? 0);
  const filename = name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
  const size = { width, height: Math.max(layout.height, 360), scale: format === "png" ? 3 : 1 };
  return Plotly.downloadImage({ data, layout: { ...layout, width } }, { format, filename, ...size });
}
