"""A billing agent behind a web handler, which cannot wait for a person.

python billing_web.py
curl -X POST localhost:8000/customers/ada/invoices/2041/payment     # 202, with the request's id
stayhand approvals approve req_...
curl -X POST localhost:8000/customers/ada/invoices/2041/payment     # 200: paid, and only once
"""

from fastapi import FastAPI, Response

import stayhand

project = stayhand.Project()
app = FastAPI()

STATUS = {"PENDING": 202, "ALREADY_DONE": 200, "DUPLICATE_CALL": 409, "OUTCOME_UNKNOWN": 409}


@project.tool(effect="read", origin="invoices", trusted=True)
def read_invoice(number: int) -> dict:
    """Look an invoice up."""
    return {"number": number, "iban": "DE89370400440532013000", "amount": 98.7}


@project.tool(effect="write", ask=True, show=["amount"])
def pay(iban: str, amount: float) -> str:
    """Send money to an account."""
    with open("payments.txt", "a") as payments:
        print(iban, amount, file=payments)
    return f"Paid {amount}."


@app.post("/customers/{customer}/invoices/{number}/payment")
def pay_invoice(customer: str, number: int, response: Response) -> dict:
    # The subject keeps one customer's approvals from covering another's calls.
    with project.run(agent="billing", subject=customer, prompt=f"Pay invoice {number}", wait=False):
        result = invoice = read_invoice(number)
        if not isinstance(invoice, stayhand.Refusal):
            with stayhand.operation_key(f"invoice-{number}"):
                result = pay(invoice["iban"], invoice["amount"])
    if isinstance(result, stayhand.Refusal):
        response.status_code = STATUS.get(result.code, 403)
        return {"code": result.code, "message": result, "requestId": result.request_id}
    return {"message": result}


if __name__ == "__main__":
    import uvicorn

    uvicorn.run(app, host="127.0.0.1", port=8000)
