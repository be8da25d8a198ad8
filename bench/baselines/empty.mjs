// A Worker that reads the request and stores nothing. No Worker can be faster on this runtime.

export default {
  /** @param {Request} request */
  async fetch(request) {
    await request.json();
    return Response.json({ written: 1 });
  },
};
