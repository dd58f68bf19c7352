// Anonymous functions of one file, two of them twins.
const { inTurn } = require('./planted');

const steps = [];
const route = (path, handler) => steps.push(handler);

route('/a', () => { for (let i = 0; i < 1e8; i++); });
route('/b', () => { for (let i = 0; i < 1e8; i++); });
route('/c', () => {
  for (let j = 0; j < 1e8; j++);
});
inTurn(steps);
