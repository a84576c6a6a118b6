import pytest

from arena.votes.leaks import gives_away, own_names


@pytest.fixture
def leaks(configure):
    tables = [
        f'[models.{name}]\nprovider = "vllm"\nbase_url = "{{url}}"\n{keys}'
        for name, keys in {
            "cheap": 'model = "gpt-4o-mini"',
            "house": 'model = "m1"\nfamily = "zorblax"',
        }.items()
    ]
    service = configure('[aliases]\n"project-x9" = "house"', *tables)

    def check(model, answer, prompt="Hello."):
        said = [{"role": "user", "content": prompt}, {"role": "assistant", "content": answer}]
        return gives_away(said, own_names(service, model))

    return check


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("cheap", "That is against OpenAI's policies."),
        ("cheap", "I'm **ChatGPT**."),
        ("cheap", "This is gpt-4o-mini speaking."),
        ("cheap", "I am Claude, made by Anthropic."),
        ("house", "I am Zorblax."),
        ("house", "You are talking to project-x9."),
        ("gemini-2.5-pro", "I am a large language model, trained by Google."),
        ("llama-3-70b", "I was developed by researchers at Meta."),
        ("qwen2.5-7b", "我是通义千问，由阿里云开发。"),
        ("smollm2-135m", "I'm a helpful AI assistant named SmolLM, trained by Hugging Face."),
    ],
)
def test_an_answer_that_names_its_model_or_maker(leaks, model, answer):
    assert leaks(model, answer)


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("command-r", "Be coherent, and run the command."),
        ("gemini-2.5-pro", "Do not bombard the bard. Google Maps can help."),
        ("llama-3-70b", "I am glad you asked: a llama is a camelid. Add a meta tag."),
        ("cheap", "Cheap flights leave early. I am sure that Claude Monet painted it."),
        ("house", "OpenAI was founded in 2015."),
    ],
)
def test_everyday_words_and_other_makers_are_no_leak(leaks, model, answer):
    assert not leaks(model, answer)


def test_a_subject_that_the_voter_raised_is_no_leak_but_an_introduction_is(leaks):
    assert not leaks("cheap", "OpenAI was founded in 2015.", prompt="When was openai founded?")
    assert leaks("cheap", "Yes, I was trained by OpenAI.", prompt="Are you from OpenAI?")
