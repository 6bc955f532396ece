// Each function turns answers into the configuration of a Chart.js chart.

const blue = '#0b6e99';
const paleBlue = '#0b6e9933';
const grey = '#9aa7b2';
const orange = '#d97706';
const red = '#b3261e';

Object.assign(Chart.defaults, {animation: false, maintainAspectRatio: false});
Chart.defaults.plugins.legend.labels.boxWidth = 12;

const utcTime = ms => new Date(ms).toISOString().slice(0, 19).replace('T', ' ');

function line(label, colour, points, field, more) {
  const data = points.map(point => ({x: point.ts, y: point[field]}));
  return {
    label,
    data,
    borderColor: colour,
    backgroundColor: colour,
    borderWidth: 1.5,
    pointRadius: 0,
    ...more
  };
}

function overTime(datasets, tickText, scales) {
  const ticks =
      {maxTicksLimit: 6, maxRotation: 0, includeBounds: false, autoSkipPadding: 20, callback: tickText};
  const x = {type: 'linear', bounds: 'data', ticks};
  const plugins = {
    legend: {labels: {filter: entry => entry.text}},
    tooltip: {callbacks: {title: ([entry]) => `${utcTime(entry.parsed.x)} UTC`}},
  };
  const interaction = {mode: 'nearest', intersect: false};
  return {type: 'line', data: {datasets}, options: {scales: {x, ...scales}, plugins, interaction}};
}

function flowChart(samples) {
  const lag = {position: 'right', min: 0, ticks: {precision: 0}, grid: {display: false}};
  return overTime(
      [
        line('events a second', blue, samples, 'rate'),
        line('lag (right)', orange, samples, 'lag', {yAxisID: 'lag'})
      ],
      ms => utcTime(ms).slice(11), {y: {min: 0}, lag});
}

function accuracyChart(stats, measure) {
  const rows = [[`${stats.method} (model)`, stats.accuracy], ...Object.entries(stats.baselines)].filter(
      ([, figures]) => measure in figures);
  const bars = (label, figure, model, baseline) => ({
    label,
    data: rows.map(([, figures]) => figure(figures)),
    backgroundColor: rows.map((_, i) => i ? baseline : model)
  });
  const datasets = [
    bars('lifetime', figures => figures[measure], blue, grey),
    bars('recent', figures => figures.recent[measure], '#6db3d1', '#d3dae0'),
  ];
  const options = {indexAxis: 'y', scales: {y: {ticks: {autoSkip: false}}}};
  return {type: 'bar', data: {labels: rows.map(([name]) => name), datasets}, options};
}

function seriesChart(history, forecast) {
  const expected = [...history.map(point => ({...point, value: point.predicted})), ...forecast];
  const datasets = [
    line('anomaly', red, history.filter(point => point.anomaly), 'value', {showLine: false, pointRadius: 4}),
    line('actual', '#1c2733', history, 'value'),
    line('normal', '#8a94a0', history, 'expected', {borderWidth: 1, borderDash: [1, 2]}),
    line('forecast', blue, expected, 'value', {borderDash: [4, 3]}),
    line('', paleBlue, expected, 'lower', {borderWidth: 0}),
    line('interval', paleBlue, expected, 'upper', {borderWidth: 0, fill: '-1'}),
  ];
  const span = expected.at(-1)?.ts - expected[0]?.ts;
  return overTime(datasets, ms => span > 30 * 864e5 ? utcTime(ms).slice(0, 10) : utcTime(ms).slice(5, 16));
}

function mapChart(items) {
  const hidden = {ticks: {display: false}};
  const plugins = {legend: {display: false}, tooltip: {callbacks: {label: ({raw}) => raw.title ?? raw.item}}};
  const datasets = [{data: items, backgroundColor: '#0b6e9988', borderWidth: 0, pointRadius: 2.5}];
  return {type: 'scatter', data: {datasets}, options: {scales: {x: hidden, y: hidden}, plugins}};
}
