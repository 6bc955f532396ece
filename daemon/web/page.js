// Lays the page out and keeps it fresh. Users' text goes in only as text nodes.

const refreshMs = 2000;
const samplesKept = 150;
const refreshesPerMap = 5;

// A backtest's report holds the answers itself, by path.
const report = JSON.parse(document.getElementById('report').textContent);

async function get(path, parameters = {}) {
  if (report) return report[parameters.series ? `${path}/${parameters.series}` : path];
  const response = await fetch(
      new URL(`v1/${path}?${new URLSearchParams(parameters)}`, location.origin + location.pathname));
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail);
  return body;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

const fromTemplate = (id, parent) =>
    parent.appendChild(document.getElementById(id).content.firstElementChild.cloneNode(true));

class ChartCard {
  constructor(cards, title) {
    this.card = fromTemplate('chart', cards);
    this.card.querySelector('h3').textContent = this.card.querySelector('canvas').ariaLabel = title;
  }

  draw(configuration) {
    this.chart ??= new Chart(this.card.querySelector('canvas'), configuration);
    Object.assign(this.chart, {data: configuration.data, options: configuration.options}).update();
  }

  // Offers the names in a menu, and returns the one chosen.
  choose(names, redraw, text = name => name) {
    this.menu ??= Object.assign(
        this.card.querySelector('.heading').appendChild(element('select')),
        {onchange: redraw, ariaLabel: 'Show'});
    const offered = new Set([...this.menu.options].map(option => option.value));
    for (const name of names.filter(name => !offered.has(name))) this.menu.add(new Option(text(name), name));
    return this.menu.value;
  }
}

// Each card adds itself, and returns the function that refreshes it from the model's stats.

function flowCard(cards) {
  const card = new ChartCard(cards, 'Throughput and lag');
  const samples = [];
  return ({events, lag}) => {
    const [ts, last] = [Date.now(), samples.at(-1)];
    samples.push(
        {ts, events, lag, rate: last && Math.max(0, 1000 * (events - last.events) / (ts - last.ts))});
    card.draw(flowChart(samples.slice(-samplesKept)));
    if (samples.length > samplesKept) samples.shift();
  };
}

function accuracyCard(cards) {
  const card = new ChartCard(cards, 'Accuracy');
  const hint = measure => measure === 'coverage' ?
      measure :
      `${measure}: ${measure.includes('@') ? 'higher' : 'lower'} is better`;
  let latest;
  const draw = () => {
    const known = ['rmse', 'mase', 'mae', 'hit@10', 'mrr@10', 'shown@10', 'coverage'].filter(
        measure => measure in latest.accuracy);
    card.draw(accuracyChart(latest, card.choose(known, draw, hint)));
  };
  return stats => draw(latest = stats);
}

function seriesCard(cards, ask) {
  const card = new ChartCard(cards, 'Series and forecast');
  card.card.className = 'double';
  const draw = async () => {
    const series = card.choose((await ask('series')).series.map(entry => entry.series), draw);
    if (!series) return;
    const [history, {forecasts}] =
        await Promise.all([ask('history', {series}), ask('forecast', {series, steps: 48})]);
    card.draw(seriesChart(history.points, forecasts[0].points));
  };
  return draw;
}

function mapCard(cards, ask) {
  const card = new ChartCard(cards, 'Map: alike items lie close');
  let refreshes = 0;
  return async () => refreshes++ % refreshesPerMap || card.draw(mapChart((await ask('map')).items));
}

function trialCard(cards, ask, queries) {
  const card = fromTemplate('trial', cards);
  const [note, list] = [card.querySelector('.note'), card.querySelector('ol')];
  const trials = [
    ['recommend', 'user', 'A user', 'Recommend'],
    ['next', 'user', 'A listener', 'Next songs'],
    ['playlist', 'start', 'A first song, or none', 'Playlist'],
  ];
  for (const [query, parameter, placeholder, label] of trials.filter(([query]) => queries.includes(query))) {
    const form = card.insertBefore(fromTemplate('form', card), note);
    const input =
        Object.assign(form.querySelector('input'), {name: query, placeholder, ariaLabel: placeholder});
    form.querySelector('button').textContent = label;
    form.onsubmit = async event => {
      event.preventDefault();
      const parameters = query === 'playlist' ? {length: 10, seed: Date.now() % 1e6} : {};
      if (input.value) parameters[parameter] = input.value;
      const {items = [], source, message} = await ask(query, parameters).catch(error => error);
      note.textContent = message ??
          (source === 'popular' ? 'Nothing is known to go by, so these are the popular ones.' : '');
      list.replaceChildren(...items.map(entry => {
        const figure = entry.predicted ?? entry.probability;
        return element('li', entry.title ?? entry.item, figure == null ? '' : ` (${figure.toPrecision(2)})`);
      }));
    };
  }
  return () => {};
}

function rejectionsCard(cards, ask) {
  const card = Object.assign(fromTemplate('rejections', cards), {hidden: true});
  let shown = 0;
  return async ({rejected}) => {
    if (rejected === shown) return;
    const {records} = await ask('rejected', {newest: true, limit: 20});
    card.querySelector('tbody').replaceChildren(...records.slice(-10).reverse().map(
        ({id, reason, original = '(not text)'}) =>
            element('tr', ...[id, reason, original.slice(0, 200)].map(text => element('td', text)))));
    card.hidden = records.length === 0;
    if (!card.hidden) shown = rejected;
  };
}

function modelSection({name, queries}) {
  const section = fromTemplate('model', document.querySelector('main'));
  section.querySelector('h2').textContent = section.dataset.model = name;
  const ask = (query, parameters) => get(`models/${name}/${query}`, parameters);
  const hasItems = queries.includes('map');
  const refreshers = [
    !report && flowCard, accuracyCard, queries.includes('history') && seriesCard, hasItems && mapCard,
    hasItems && !report && trialCard, rejectionsCard
  ].filter(Boolean).map(card => card(section.querySelector('.cards'), ask, queries));

  return async () => {
    const problem = section.querySelector('.problem');
    try {
      const stats = await ask('stats');
      const counts =
          {learned: stats.events, rejected: stats.rejected, skipped: stats.skipped, ...stats.sizes};
      section.querySelector('.figures').textContent = [
        stats.method,
        ...Object.entries(counts)
            .filter(([what, count]) => count || what === 'learned')
            .map(([what, count]) => `${count.toLocaleString('en')} ${what.replace('_', ' ')}`)
      ].join(' · ');
      await Promise.all(refreshers.map(refresh => refresh(stats)));
      problem.textContent =
          stats.problem ?? (stats.missing_topics ? `Waiting for the topic ${stats.missing_topics}.` : '');
    } catch (error) {
      problem.textContent = error.message;
    }
  };
}

async function main() {
  const sections = (await get('models')).models.map(modelSection);
  do {
    await Promise.all(sections.map(refresh => refresh()));
    document.getElementById('status').textContent =
        report ? 'Backtest' : `Live, as of ${utcTime(Date.now())} UTC`;
  } while (!report && await new Promise(resume => setTimeout(resume, refreshMs, true)));
}

main().catch(error => document.getElementById('status').textContent = error.message);
