// The types of build/index.js, which package.json calls "#worker".

export default class Worker {
  constructor(context: unknown, env: unknown);
  fetch(request: Request): Promise<Response>;
}
